import { GROUP_NAME } from '../../model/dialects/volcano.js';
import type { PodGroup } from '../../model/gang.js';
import { parseGroup } from '../../model/group.js';
import { KINDS } from '../../model/kinds.js';
import { parsePod } from '../../model/pod.js';
import type { EmbeddedCluster } from '../cluster.js';
import { Usage } from '../usage.js';

const NO_LIMIT = { limit: -1 };
const UNLIMITED = { volcanoQueue: {}, kaiQueue: { resources: { gpu: NO_LIMIT, cpu: NO_LIMIT, memory: NO_LIMIT } } };

/**
 * A dump with no queue of a kind says nothing about them, so each one that it names gets an unlimited stand-in.
 * Returns a function that removes them again.
 */
export function addStandInQueues(cluster: EmbeddedCluster): () => void {
  const usage = new Usage(cluster);
  for (const pod of cluster.objects('pod')) usage.count(parsePod(pod));
  for (const group of unadmittedGroups(cluster)) usage.countUnadmitted(group);
  const standIns = (['volcanoQueue', 'kaiQueue'] as const)
    .filter((kind) => cluster.objects(kind).length === 0)
    .flatMap((kind) =>
      [...usage.missingQueues]
        .filter((id) => id.startsWith(`${kind}/`))
        .map((id) => ({ kind, name: id.slice(kind.length + 1) })),
    );
  for (const { kind, name } of standIns) {
    const info = KINDS[kind];
    cluster.setServed(kind, true);
    cluster.apply({ apiVersion: info.apiVersions[0]!, kind: info.kind, metadata: { name }, spec: UNLIMITED[kind] });
  }
  return () => standIns.forEach((target) => cluster.delete(target));
}

/** Volcano's groups that wait for a scheduler to admit them before their pods are made. */
export function unadmittedGroups(cluster: EmbeddedCluster): PodGroup[] {
  const groups = cluster.objects('volcanoGroup').map((object) => parseGroup('volcanoGroup', object));
  const pending = new Map(
    groups
      .filter(({ phase = 'Pending' }) => phase === 'Pending')
      .map((group) => [`${group.namespace}/${group.name}`, group]),
  );
  for (const { metadata } of pending.size > 0 ? cluster.objects('pod') : [])
    pending.delete(`${metadata.namespace}/${metadata.annotations?.[GROUP_NAME]}`);
  return [...pending.values()];
}
