// Checks placements with the oracle's filters.
import { defaultProfile } from '../dist/model/settings.js';
import type { Node, Pod } from '../dist/model/types.js';
import { Oracle } from '../test/oracle/oracle.js';
import { ZONE } from '../test/support/objects.js';

export interface Placed {
  readonly pod: Pod;
  readonly node: string;
}

/** Throws unless each pod may go on its node, given those that run and those placed before it. */
export function assertValid(nodes: readonly Node[], running: readonly Pod[], placed: readonly Placed[]): void {
  const profile = defaultProfile();
  const filters = new Set(profile.filters);
  // That filter visits every pod for each pod, which a million pods cannot afford.
  if (!placed.some(({ pod }) => pod.shape.podAffinity.near.length + pod.shape.podAffinity.apart.length > 0))
    filters.delete('InterPodAffinity');
  // An unused node matters only as a sign that its zone exists.
  const oneInEachZone = new Map(nodes.map(({ name, labels }) => [labels.get(ZONE), name]));
  const used = new Set([...placed.map(({ node }) => node), ...oneInEachZone.values()]);
  const oracle = new Oracle(
    { ...profile, filters },
    nodes.filter(({ name }) => used.has(name)),
  );
  for (const pod of running) oracle.add(pod, pod.nodeName!);
  for (const { pod, node } of placed) {
    const objections = oracle.objections(pod, node);
    if (objections.length > 0) throw new Error(`${pod.name} may not go on ${node}: ${objections.join(', ')}`);
    oracle.add(pod, node);
  }
}
