// Kubernetes' own PodGroup, of 1.36 and later.
import { parseDeviceClaims } from '../pod-claims.js';
import { NONE, fields, integer, list, quote, text, texts } from '../raw.js';
import { type Dialect, type GroupParser, groupMember, parseCount } from './dialect.js';

export const native: Dialect = {
  membership(pod) {
    const name = text(fields(pod.spec.schedulingGroup).podGroupName);
    return name ? groupMember('native', 'nativeGroup', pod, name) : undefined;
  },
  unsupported({ spec }) {
    if (!spec.workloadRef) return undefined;
    const workload = quote(fields(spec.workloadRef).name);
    return `spec.workloadRef names the Workload ${workload}, but only spec.schedulingGroup is supported`;
  },
};

export const parseNativeGroup: GroupParser = ({ spec, status }, complain) => {
  const parent = text(spec.parentCompositePodGroupName);
  if (parent) complain(`spec.parentCompositePodGroupName is ${quote(parent)}, but composite groups are not supported`);
  const { gang, basic } = fields(spec.schedulingPolicy);
  if (!gang && !basic)
    complain(`spec.schedulingPolicy is ${quote(spec.schedulingPolicy)}, but must have gang or basic`);
  const required = texts(list(fields(spec.schedulingConstraints).topology).map((level) => fields(level).key));
  return {
    minimum: gang ? parseCount('spec.schedulingPolicy.gang.minCount', fields(gang).minCount, complain) : 0,
    priorityClassName: text(spec.priorityClassName),
    priority: integer(spec.priority),
    // Before v1beta1 it was a string.
    evictsWhole: fields(spec.disruptionMode).all != null || spec.disruptionMode === 'PodGroup',
    claims: parseDeviceClaims(spec, status),
    topology:
      required.length > 0 ? { source: 'native', topologyName: undefined, required, preferred: NONE } : undefined,
  };
};
