// KAI's PodGroup and its marks on pods.
import type { TopologyRequest } from '../gang.js';
import { NONE, fields, integer, list, quote, text } from '../raw.js';
import {
  type Dialect,
  type PodSource,
  type GroupParser,
  groupMember,
  limitRoles,
  parseCount,
  parseRoles,
} from './dialect.js';

const PREEMPTIBILITY = new Map<unknown, boolean>([
  ['preemptible', true],
  ['non-preemptible', false],
]);

/**
 * KAI's binder holds each shared GPU with a pod in this namespace. If that pod goes, the binder deletes every pod that
 * shares the GPU, whatever its priority.
 */
export const KAI_RESERVATIONS = 'kai-resource-reservation';

/** For a group with no mark. */
export const isPreemptibleInKai = (priority: number): boolean => priority < 100;

/** KAI would give a pod with no group one of its own, to which the same rule applies. */
export const isLoneAndProtected = (labels: PodSource['labels'], priority: number): boolean =>
  !isPreemptibleInKai(priority) &&
  labels.has('kai.scheduler/queue') &&
  labels.get('kai.scheduler/preemptibility') !== 'preemptible';

/** Losing such a pod kills the pods that share its GPU. */
export const isKaiReservation = ({ namespace, labels }: Pick<PodSource, 'namespace' | 'labels'>): boolean =>
  namespace === KAI_RESERVATIONS ||
  // An installation may rename the namespace.
  (labels.has('runai-gpu-group') && /^(kai-resource|runai)-reservation$/.test(labels.get('app') ?? ''));

export const kai: Dialect = {
  membership(pod) {
    const name = text(pod.annotations['pod-group-name']);
    if (!name) return undefined;
    const rank = integer(Number(text(pod.labels.get('kai.scheduler/task-priority'))));
    return groupMember('kai', 'kaiGroup', pod, name, pod.labels.get('kai.scheduler/subgroup-name'), rank);
  },
  queue({ labels }) {
    const name = labels.get('kai.scheduler/queue');
    return name ? `kaiQueue/${name}` : undefined;
  },
  forbidsEviction: (pod) =>
    pod.labels.get('kai.scheduler/preemptibility') === 'non-preemptible' || isKaiReservation(pod),
  unsupported({ annotations }) {
    const key = annotations['gpu-fraction'] ? 'gpu-fraction' : annotations['gpu-memory'] ? 'gpu-memory' : undefined;
    return key && `${key} is ${quote(annotations[key])}, but KAI's fractional GPUs are not supported`;
  },
};

export const parseKaiGroup: GroupParser = ({ spec }, complain) => {
  const subGroups = limitRoles('spec.subGroups', list(spec.subGroups), complain).map(fields);
  const confined = subGroups.find((one) => fields(one.topologyConstraint).requiredTopologyLevel);
  if (confined) {
    complain(`${quote(confined.name)} in spec.subGroups requires a topology level, which only the whole group may`);
  }
  // Pods belong to the leaves. A parent only gathers them.
  const parents = new Set(subGroups.map((one) => text(one.parent)));
  const leaves = subGroups.filter((one) => !parents.has(text(one.name) ?? '')).map((one) => ({ minMember: 0, ...one }));
  const queue = text(spec.queue);
  return {
    minimum: parseCount('spec.minMember', spec.minMember ?? 1, complain),
    roles: parseRoles('spec.subGroups', leaves, complain),
    queue: queue && `kaiQueue/${queue}`,
    priorityClassName: text(spec.priorityClassName),
    preemptible: PREEMPTIBILITY.get(spec.preemptibility),
    asksForNodes: spec.markUnschedulable !== false,
    topology: parseTopology(spec.topologyConstraint),
  };
};

function parseTopology(written: unknown): TopologyRequest | undefined {
  const constraint = fields(written);
  const required = text(constraint.requiredTopologyLevel);
  const preferred = text(constraint.preferredTopologyLevel);
  if (!required && !preferred) return undefined;
  return {
    source: 'kai',
    topologyName: text(constraint.topology),
    required: required ? [required] : NONE,
    preferred: preferred ? [preferred] : NONE,
  };
}
