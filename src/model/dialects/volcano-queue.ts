// Volcano's Queue.
import type { ApiObject } from '../kinds.js';
import { parseResources } from '../quantity.js';
import type { QueueSpec } from '../queue-spec.js';
import { type Complain, fields, integer, quote, text } from '../raw.js';
import { parseHierarchy } from './volcano-hierarchy.js';
import { parseNodeGroups } from './volcano-node-groups.js';

const GROUP_LIMITS = 'volcano.sh/nodegroup-resource-limits';

export function parseVolcanoQueue(object: ApiObject, complain: Complain): Omit<QueueSpec, 'problem'> {
  const { name } = object.metadata;
  const spec = fields(object.spec);
  const parent = text(spec.parent);
  // `root` stands for the whole cluster, whether or not there is such an object.
  const isTopLevel = parent === undefined || parent === 'root';
  const annotations = fields(object.metadata.annotations);
  const groupLimits = text(annotations[GROUP_LIMITS]);
  if (groupLimits && !/^\s*(\{\s*\}|null)\s*$/.test(groupLimits))
    complain(`${GROUP_LIMITS} is ${quote(groupLimits)}, but a limit for each node group is not supported`);
  return {
    id: `volcanoQueue/${name}`,
    name,
    parent: isTopLevel ? undefined : `volcanoQueue/${parent}`,
    weight: Math.max(1, integer(spec.weight) ?? 1),
    ...(isTopLevel && name !== 'root' && parseHierarchy(annotations, complain)),
    priority: integer(spec.priority) ?? 0,
    guarantee: parseResources(fields(spec.guarantee).resource, 'spec.guarantee.resource', complain),
    deserved: parseResources(spec.deserved, 'spec.deserved', complain),
    cap: parseResources(spec.capability, 'spec.capability', complain),
    nodeAffinity: parseNodeGroups(fields(spec.affinity), complain),
    allocated: parseResources(fields(object.status).allocated),
    // Only Volcano's controller writes the state, and it may not be running.
    open: (text(fields(object.status).state) ?? 'Open') === 'Open',
    reclaimable: spec.reclaimable !== false,
  };
}
