// The commit record, as it is stored on a pod. A new leader may be a different release, so the format is versioned.
import { type Fields, list } from './raw.js';
import type { CommitRecord } from './types.js';

const RECORD_ANNOTATION = 'tutti.scheduler/commit';
const VERSION = 1;
const LONGEST_RECORD = 1024;

export function encodeRecord({ commitId, uid, next }: CommitRecord): Record<string, string> {
  return { [RECORD_ANNOTATION]: JSON.stringify([VERSION, commitId, uid, next.namespace, next.name, next.uid]) };
}

/** Undefined unless the record is well formed, of a known version, and about the pod with this UID. */
export function parseRecord(annotations: Fields | undefined, uid: string): CommitRecord | undefined {
  const written = annotations?.[RECORD_ANNOTATION];
  if (typeof written !== 'string' || written.length > LONGEST_RECORD) return undefined;
  let parts: readonly unknown[];
  try {
    parts = list(JSON.parse(written));
  } catch {
    return undefined;
  }
  const [version, commitId, ownUid, namespace, name, nextUid] = parts;
  if (version !== VERSION || parts.length !== 6 || ownUid !== uid) return undefined;
  if (!isWord(commitId) || !isObjectName(namespace) || !isObjectName(name) || !isWord(nextUid)) return undefined;
  return { commitId, uid, next: { namespace, name, uid: nextUid } };
}

function isWord(value: unknown): value is string {
  return typeof value === 'string' && /^[!-~]+$/.test(value);
}

/** These go into the path of a read, so a forged record must not be able to point it elsewhere. */
function isObjectName(value: unknown): value is string {
  return typeof value === 'string' && /^\w[\w.-]*$/.test(value);
}
