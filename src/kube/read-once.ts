import { type ApiObject, type Kind, KINDS, resourceName } from '../model/kinds.js';
import type { Api } from './api.js';

const ATTEMPTS = 3;

export interface Reading {
  readonly objects: readonly ApiObject[];
  /** Why each kind that exists could not be read. */
  readonly unread: ReadonlyMap<Kind, string>;
}

/** Lists these kinds as a watch would: at whichever version is served, and with only the fields that tutti reads. */
export async function readOnce(
  api: Api,
  kinds: readonly Kind[],
  keep: (object: ApiObject) => ApiObject = (object) => object,
): Promise<Reading> {
  const unread = new Map<Kind, string>();
  const read = (kind: Kind): Promise<ApiObject[]> =>
    new Promise((resolve) => {
      const type = { apiVersion: KINDS[kind].apiVersions[0]!, kind: KINDS[kind].kind };
      let objects: ApiObject[] = [];
      let failures = 0;
      const end = (found: ApiObject[]): void => {
        watch.stop();
        resolve(found);
      };
      const watch = api.watch(kind, {
        listStarted: () => void (objects = []),
        listed: (page) => void objects.push(...page.map((object) => keep({ ...type, ...object }))),
        listFinished: () => end(objects),
        interrupted(outage, message) {
          if (outage === 'failing' && ++failures < ATTEMPTS) return;
          if (outage !== 'absent') unread.set(kind, message);
          end([]);
        },
        changed() {},
        deleted() {},
        resumed() {},
      });
    });
  return { objects: (await Promise.all(kinds.map(read))).flat(), unread };
}

/** Throws if one of these kinds could not be read. */
export function requireKinds({ unread }: Reading, ...kinds: Kind[]): void {
  const kind = kinds.find((one) => unread.has(one));
  if (kind) throw new Error(`cannot list ${resourceName(kind)}: ${unread.get(kind)}`);
}
