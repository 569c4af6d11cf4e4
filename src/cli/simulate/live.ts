import { unreadNote } from '../../inspect/view/unread.js';
import { readOnce, requireKinds } from '../../kube/read-once.js';
import { type ApiObject, type Kind, KINDS } from '../../model/kinds.js';
import { Sharing, slim } from '../../sim/input/slim.js';
import { connectAsUser, minorOf } from '../open-viewer.js';
import type { ViewingFlags } from '../viewing.js';

/** Kinds that have no bearing on where pods go. */
const UNREAD: readonly Kind[] = ['event', 'lease', 'configMap', 'tokenReview', 'accessReview'];

/** Everything that a scheduler would see. Adds to `notes` what could not be read. */
export async function readLive(
  flags: ViewingFlags,
  notes: string[],
): Promise<{ objects: readonly ApiObject[]; minor: number }> {
  const connection = await connectAsUser(flags);
  try {
    const kinds = (Object.keys(KINDS) as Kind[]).filter((kind) => !UNREAD.includes(kind));
    const sharing = new Sharing();
    const reading = await readOnce(connection.api, kinds, (object) => sharing.copy(slim(object)));
    requireKinds(reading, 'pod', 'node');
    notes.push(...unreadNote([...reading.unread.keys()]));
    return { objects: reading.objects, minor: await minorOf(connection, flags) };
  } finally {
    connection.close();
  }
}
