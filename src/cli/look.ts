import type { Cache } from '../cache/cache.js';
import type { Decider } from '../cycle/in-order.js';
import { NAMESPACE_KINDS, partialCache } from '../inspect/partial-cache.js';
import { unreadNote } from '../inspect/view/unread.js';
import { Forbidden } from '../inspect/viewer.js';
import { readOnce, requireKinds } from '../kube/read-once.js';
import { systemClock as clock } from '../runtime/clock.js';
import { connectAsUser, openViewer } from './open-viewer.js';
import { progressLine } from './terminal.js';
import type { ViewingFlags } from './viewing.js';
// One look at a live cluster, with whatever rights the user has.

/** How long a command plays the line for, before the rest of it shows what the scheduler wrote. */
export const PLANNING_MS = 10_000;

export interface LookFlags extends ViewingFlags {
  readonly namespace?: string;
  readonly allNamespaces?: boolean;
}

export interface Sight {
  readonly cache: Cache;
  /** Undefined if the whole cluster could not be read, so that nothing can be planned. */
  readonly decider: Decider | undefined;
  /** The one that was asked for, or else the context's. Undefined for all. */
  readonly namespace: string | undefined;
  /** What a user with rights in one namespace could not see. */
  readonly notes: readonly string[];
  readonly hasExtenders: boolean;
}

/** With `wholeCluster`, it is an error not to be allowed to list every pod and node. */
export async function look<T>(flags: LookFlags, see: (sight: Sight) => Promise<T>, wholeCluster = false): Promise<T> {
  const { viewer, connection, hasExtenders } = await openViewer(flags);
  const namespace = flags.allNamespaces ? undefined : flags.namespace || connection.namespace;
  const progress = progressLine();
  try {
    progress.show('Reading the cluster');
    await viewer.loaded;
    progress.show('Planning');
    return await Promise.race([
      viewer.read((decider) => see({ cache: decider.cache, decider, namespace, notes: [], hasExtenders })),
      viewer.scheduler.failed.then((fault) => Promise.reject(fault)),
    ]);
  } catch (error) {
    if (wholeCluster || !(error instanceof Forbidden)) throw error;
    connection.close();
    const reading = await readOnce((await connectAsUser(flags, namespace)).api, NAMESPACE_KINDS);
    if (reading.unread.has('pod') && !namespace)
      throw new Error('you may not list the pods of every namespace: name one with -n', { cause: error });
    requireKinds(reading, 'pod');
    const notes = [
      'You may not list the nodes and pods of the whole cluster, so this is what the scheduler last wrote. ' +
        "It lacks places in line, remedies, the queues' use and the health of nodes.",
      ...unreadNote([...reading.unread.keys()]),
    ];
    return await see({ cache: partialCache(reading, clock), decider: undefined, namespace, notes, hasExtenders });
  } finally {
    progress.clear();
  }
}
