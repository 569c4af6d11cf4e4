// Volcano's Queue.
import type { ApiObject } from '../kinds.js';
import { parseResources } from '../quantity.js';
import type { QueueSpec } from '../queue.js';
import { type Complain, fields, integer, list, quote, text } from '../raw.js';

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const GROUP_LIMITS = 'volcano.sh/nodegroup-resource-limits';

export function parseVolcanoQueue(object: ApiObject, complain: Complain): Omit<QueueSpec, 'problem'> {
  const { name } = object.metadata;
  const spec = fields(object.spec);
  const parent = text(spec.parent);
  for (const rule of ['nodeGroupAffinity', 'nodeGroupAntiAffinity']) {
    if (list(fields(fields(spec.affinity)[rule])[REQUIRED]).length > 0)
      complain(`spec.affinity.${rule} is required, and tutti cannot enforce it`);
  }
  const groupLimits = text(fields(object.metadata.annotations)[GROUP_LIMITS]);
  if (groupLimits && !/^\s*(\{\s*\}|null)\s*$/.test(groupLimits))
    complain(`${GROUP_LIMITS} is ${quote(groupLimits)}, but a limit for each node group is not supported`);
  return {
    id: `volcanoQueue/${name}`,
    name,
    // `root` stands for the whole cluster, whether or not there is such an object.
    parent: parent === undefined || parent === 'root' ? undefined : `volcanoQueue/${parent}`,
    weight: Math.max(1, integer(spec.weight) ?? 1),
    priority: integer(spec.priority) ?? 0,
    guarantee: parseResources(fields(spec.guarantee).resource, 'spec.guarantee.resource', complain),
    deserved: parseResources(spec.deserved, 'spec.deserved', complain),
    cap: parseResources(spec.capability, 'spec.capability', complain),
    // Only Volcano's controller writes the state, and it may not be running.
    open: (text(fields(object.status).state) ?? 'Open') === 'Open',
    reclaimable: spec.reclaimable !== false,
  };
}
