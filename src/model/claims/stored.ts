import type { ApiObject } from '../kinds.js';

/** What the objects that a commit writes to have in common. */
export interface Stored {
  /** `namespace/name`, or the name alone. */
  readonly key: string;
  readonly namespace: string | undefined;
  readonly name: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly deleting: boolean;
  /** The UID of its controller. */
  readonly owner: string | undefined;
  /** The whole object, kept only while a write is likely, which then needs no read first. */
  readonly object: ApiObject | undefined;
}

export function parseStored(object: ApiObject, keep: boolean): Stored {
  const { namespace, name, uid = '', resourceVersion = '', deletionTimestamp, ownerReferences } = object.metadata;
  return {
    key: namespace ? `${namespace}/${name}` : name,
    namespace,
    name,
    uid,
    resourceVersion,
    deleting: Boolean(deletionTimestamp),
    owner: ownerReferences?.find(({ controller }) => controller)?.uid,
    object: keep ? object : undefined,
  };
}

/** The versions of one object are whole numbers that rise. */
export const isOlder = (a: string, b: string): boolean => (a.length === b.length ? a < b : a.length < b.length);
