import type { EmbeddedCluster } from './cluster.js';
import { addressOf, timestamp, type PodObject } from './objects.js';
import type { DeletingMeta } from './server.js';

export interface KubeletOptions {
  /** Whether a bound pod goes on to the phase `Running`. */
  readonly startsPods?: boolean;
  /** How soon a terminating pod leaves, if that is before its grace ends. */
  readonly stopsWithinMs?: number;
}

/** Stands in for every node's kubelet: bound pods run, and terminating pods leave after their grace. Returns a stop. */
export function runKubelet(
  cluster: EmbeddedCluster,
  { startsPods = true, stopsWithinMs = Infinity }: KubeletOptions = {},
): () => void {
  const { clock } = cluster;
  let stopped = false;

  const later = (delayMs: number, pod: PodObject, act: (current: PodObject) => void): void => {
    const address = addressOf('pod', pod);
    const { uid } = pod.metadata;
    clock.after(delayMs, () => {
      const current = cluster.get(address) as PodObject | undefined;
      if (!stopped && current && current.metadata.uid === uid) act(current);
    });
  };
  const start = (pod: PodObject): void => {
    if (pod.status.phase !== 'Pending' || pod.metadata.deletionTimestamp) return;
    cluster.patch(addressOf('pod', pod), { status: { phase: 'Running', startTime: timestamp(clock.now()) } });
  };
  const see = (pod: PodObject, before?: PodObject): void => {
    if (!pod.spec.nodeName) return;
    const { deletionTimestamp, deletionGracePeriodSeconds = 0 }: DeletingMeta = pod.metadata;
    if (deletionTimestamp && !before?.metadata.deletionTimestamp) {
      const delayMs = Math.min(deletionGracePeriodSeconds * 1000, stopsWithinMs);
      later(delayMs, pod, (current) => cluster.finishDeletion(addressOf('pod', current)));
    } else if (startsPods && !before?.spec.nodeName && pod.status.phase === 'Pending') {
      later(0, pod, start);
    }
  };

  for (const pod of cluster.objects('pod')) see(pod as PodObject);
  const unsubscribe = cluster.onChange(({ kind, before, after }) => {
    if (kind === 'pod' && after) see(after as PodObject, before as PodObject | undefined);
  });
  return () => {
    stopped = true;
    unsubscribe();
  };
}
