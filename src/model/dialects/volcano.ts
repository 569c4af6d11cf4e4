// Volcano's PodGroup and its marks on pods.
import type { RoleRule, TopologyRequest } from '../gang.js';
import { parseResources } from '../quantity.js';
import { type Complain, type Fields, fields, integer, list, NONE, quote, text, texts } from '../raw.js';
import { parseLabelSelector } from '../selector.js';
import type { Resources } from '../types.js';
import {
  type Dialect,
  groupMember,
  type GroupParser,
  limitRoles,
  mark,
  membersNeeded,
  parseCount,
  parseRoles,
} from './dialect.js';

/** Volcano's webhook adds this gate, to hide a pod from autoscalers until its queue has room. */
export const QUEUE_GATE = 'scheduling.volcano.sh/queue-allocation-gate';
export const GROUP_NAME = 'scheduling.k8s.io/group-name';
const PREEMPTABLE = 'volcano.sh/preemptable';
export const NUMA_POLICY = 'volcano.sh/numa-topology-policy';
const SHARED_GPU = /^volcano\.sh\/gpu-(memory|number)$/;

export const volcano: Dialect = {
  membership(pod) {
    const name = text(pod.annotations[GROUP_NAME]);
    if (!name) return undefined;
    const rank = integer(Number(text(pod.annotations['volcano.sh/task-priority']))) ?? integer(pod.spec.priority);
    return groupMember('volcano', 'volcanoGroup', pod, name, mark(pod, 'volcano.sh/task-spec'), rank);
  },
  queue(pod) {
    const name = text(pod.annotations['scheduling.volcano.sh/queue-name']) ?? mark(pod, 'volcano.sh/queue-name');
    return name && `volcanoQueue/${name}`;
  },
  forbidsEviction: (pod) => parsePreemptable(mark(pod, PREEMPTABLE)) === false,
  unsupported({ annotations }) {
    const policy = text(annotations[NUMA_POLICY]);
    if (policy === undefined || policy === 'none' || policy === 'best-effort') return undefined;
    return `${NUMA_POLICY} is ${quote(policy)}, but tutti does not see NUMA nodes: only none and best-effort are supported`;
  },
};

/** Volcano's scheduler picks the device for these, and the pod cannot start without that choice. */
export function vgpuProblem(requests: Resources): string | undefined {
  const name = [...requests.keys()].find((resource) => SHARED_GPU.test(resource));
  return (
    name &&
    `the resource ${quote(name)} is for Volcano's older GPU-sharing plugin, which is not supported: use volcano.sh/vgpu-memory`
  );
}

export const parseVolcanoGroup: GroupParser = (group, complain) => {
  const { spec } = group;
  const minimum = parseCount('spec.minMember', spec.minMember ?? 0, complain);
  const entries = Object.entries(fields(spec.minTaskMember)).map(([name, minMember]) => ({ name, minMember }));
  const tasks = parseRoles('spec.minTaskMember', entries, complain).sort((a, b) => (a.name < b.name ? -1 : 1));
  const policies = limitRoles('spec.subGroupPolicy', list(spec.subGroupPolicy), complain);
  return {
    minimum,
    // Volcano's Job controller lists every task's replicas, even when the Job asks for fewer in all.
    roles: [
      ...(membersNeeded(tasks) > minimum ? [] : tasks),
      ...policies.map((one) => parsePolicy(fields(one), complain)),
    ],
    minResources: parseResources(spec.minResources, 'spec.minResources', complain),
    queue: `volcanoQueue/${text(spec.queue) ?? 'default'}`,
    priorityClassName: text(spec.priorityClassName),
    preemptible: parsePreemptable(mark(group, PREEMPTABLE)),
    topology: parseTopology(spec.networkTopology, complain),
  };
};

/** Anything that Go would not read as true is false. */
function parsePreemptable(written: string | undefined): boolean | undefined {
  return written === undefined ? undefined : /^(1|t|T|true|True|TRUE)$/.test(written);
}

function parsePolicy(policy: Fields, complain: Complain): RoleRule {
  const name = text(policy.name) ?? '';
  const where = `of ${quote(name)} in spec.subGroupPolicy`;
  const selector = parseLabelSelector(policy.labelSelector ?? {});
  if (!selector) complain(`the labelSelector ${where} is ${quote(policy.labelSelector)}, which is not valid`);
  if (parseTopology(policy.networkTopology, complain)?.required.length) {
    complain(`the networkTopology ${where} is hard, which is supported only for the whole group`);
  }
  return {
    type: 'parts',
    name,
    selector: selector ?? NONE,
    keys: texts(policy.matchLabelKeys),
    size: parseCount(`the subGroupSize ${where}`, policy.subGroupSize ?? 1, complain, 1),
    minimum: parseCount(`the minSubGroups ${where}`, policy.minSubGroups ?? 0, complain),
  };
}

function parseTopology(written: unknown, complain: Complain): TopologyRequest | undefined {
  const { mode, highestTierAllowed, highestTierName } = fields(written);
  const tier =
    highestTierAllowed == null
      ? text(highestTierName)
      : parseCount('networkTopology.highestTierAllowed', highestTierAllowed, complain);
  if (mode === 'soft') return { source: 'volcano', topologyName: undefined, required: NONE, preferred: [tier ?? 1] };
  if (mode && mode !== 'hard') complain(`networkTopology.mode is ${quote(mode)}, but must be hard or soft`);
  if (tier === undefined) return undefined;
  return { source: 'volcano', topologyName: undefined, required: [tier], preferred: NONE };
}
