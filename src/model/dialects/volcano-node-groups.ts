// A Volcano Queue's affinity to node groups, as a node affinity.
import { type Complain, type Fields, NONE, fields, quote, texts } from '../raw.js';
import type { NodeAffinity, NodeTerm } from '../types.js';

const NODE_GROUP = 'volcano.sh/nodegroup-name';
const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';
/** The most that a pod's own preferred term may weigh. */
const WEIGHT = 100;

const term = (operator: 'In' | 'NotIn', groups: readonly string[]): NodeTerm => ({
  labels: [{ key: NODE_GROUP, operator, values: [...new Set(groups)].sort() }],
  fields: NONE,
});

/** Undefined if it names no group. */
export function parseNodeGroups(affinity: Fields, complain: Complain): NodeAffinity | undefined {
  const groupsOf = (rule: string, strength: string): readonly string[] => {
    const written = fields(affinity[rule])[strength];
    if (written != null && !Array.isArray(written))
      complain(`spec.affinity.${rule}.${strength} is ${quote(written)}, but must be a list of node groups`);
    return texts(written);
  };
  const [needed, liked] = [groupsOf('nodeGroupAffinity', REQUIRED), groupsOf('nodeGroupAffinity', PREFERRED)];
  const disliked = groupsOf('nodeGroupAntiAffinity', PREFERRED);
  // As in Volcano, a group that is named in the preferred anti-affinity is a last resort, whatever else names it.
  const barred = groupsOf('nodeGroupAntiAffinity', REQUIRED).filter((group) => !disliked.includes(group));
  if (needed.length + liked.length + disliked.length + barred.length === 0) return undefined;

  const allowed = [...needed, ...liked, ...disliked].filter((group) => !barred.includes(group));
  const favoured = liked.filter((group) => !disliked.includes(group));
  return {
    required: needed.length > 0 ? [term('In', allowed)] : barred.length > 0 ? [term('NotIn', barred)] : undefined,
    preferred: [
      ...(favoured.length > 0 ? [{ weight: WEIGHT, term: term('In', favoured) }] : []),
      ...(disliked.length > 0 ? [{ weight: WEIGHT, term: term('NotIn', disliked) }] : []),
    ],
  };
}

/** A phrase such as `only nodes with volcano.sh/nodegroup-name in (a, b)`. Undefined if any node will do. */
export function describeNodeGroups({ required }: NodeAffinity): string | undefined {
  const rule = required?.[0]?.labels[0];
  if (!rule) return undefined;
  const groups = `${NODE_GROUP} ${rule.operator === 'In' ? 'in' : 'notin'} (${rule.values.slice(0, 10).join(', ')})`;
  return `only nodes with ${groups}`;
}
