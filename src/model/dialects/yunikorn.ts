// YuniKorn's task groups. An application is one gang, and its task groups are that gang's roles.
import type { GangSpec, NodeConstraints, RoleRule } from '../gang.js';
import { parseResources } from '../quantity.js';
import { type Complain, NONE, fields, list, quote, text } from '../raw.js';
import { parseNodeConstraints } from '../selector.js';
import type { Labels, Resources } from '../types.js';
import {
  type Dialect,
  type PodSource,
  type Settings,
  declaredSpec,
  gangId,
  parseJson,
  parseRoles,
  parseTimeoutSeconds,
} from './dialect.js';

const APP_ID = 'yunikorn.apache.org/app-id';
const TASK_GROUPS = 'yunikorn.apache.org/task-groups';
const RAY_SUBMITTER = 'submitter';

/** Spark's driver and Flink's job manager make the other pods. A RayJob's submitter comes once its cluster is ready. */
type Start = 'together' | 'alone' | 'without-submitter';

interface TaskGroup {
  readonly rule: RoleRule;
  /** What one member asks for. */
  readonly each: Resources;
  readonly nodes: NodeConstraints;
  /** Whether `nodes` says anything. */
  readonly constrained: boolean;
}

export const yunikorn: Dialect = {
  membership(pod) {
    const { labels, annotations } = pod;
    const role = text(annotations['yunikorn.apache.org/task-group-name']);
    if (!role && !annotations[TASK_GROUPS]) return undefined;
    const name =
      labels.get(APP_ID) ||
      text(annotations[APP_ID]) ||
      labels.get('applicationId') ||
      labels.get('spark-app-selector') ||
      // YuniKorn's admission controller gives this id to every pod that has none.
      `yunikorn-${pod.namespace}-autogen`;
    // YuniKorn makes an application of each pod with such an id, so no other member can ever join it.
    if (name.endsWith('-uniqueautogen')) return undefined;
    const gang = gangId('yunikorn', pod.namespace, name);
    return { gang, name, groupKind: undefined, declared: parseDeclared(pod, role), needsGroup: false, role, rank: 0 };
  },
  forbidsEviction: ({ annotations }) => text(annotations['yunikorn.apache.org/allow-preemption']) === 'false',
};

/** YuniKorn's placeholders stand in for members that exist only once others run, and here kept room does. */
function startOf(labels: Labels): Start {
  if (labels.has('spark-role') || labels.get('type') === 'flink-native-kubernetes') return 'alone';
  return labels.has('ray.io/cluster') ? 'without-submitter' : 'together';
}

function parseDeclared({ labels, annotations }: PodSource, role: string | undefined): GangSpec | undefined {
  const taskGroups = text(annotations[TASK_GROUPS]);
  if (!taskGroups) return undefined;
  const parameters = text(annotations['yunikorn.apache.org/schedulingPolicyParameters']) ?? '';
  const start = startOf(labels);
  return declaredSpec(['yunikorn', taskGroups, parameters, start, start === 'alone' && role], (complain) => ({
    ...settingsOf(parseTaskGroups(taskGroups, complain), start, role),
    timeoutMs: parseTimeoutSeconds(/\bplaceholderTimeoutInSeconds=(\d+)/.exec(parameters)?.[1]),
  }));
}

function settingsOf(groups: readonly TaskGroup[], start: Start, role: string | undefined): Settings {
  const later = groups.filter(({ rule: { name, minimum } }) =>
    start === 'alone' ? name !== role || minimum > 1 : start === 'without-submitter' && name === RAY_SUBMITTER,
  );
  const roles = start === 'alone' ? NONE : groups.flatMap((group) => (later.includes(group) ? [] : group.rule));
  if (later.length === 0) return { minimum: 1, roles };

  const minResources = new Map<string, bigint>();
  for (const { rule, each } of groups) {
    for (const [name, amount] of each)
      minResources.set(name, (minResources.get(name) ?? 0n) + amount * BigInt(rule.minimum));
  }
  // Task groups that say nothing of nodes may have left that to the pods.
  const laterMembers = groups.some(({ constrained }) => constrained) ? later.map(({ nodes }) => nodes) : NONE;
  return { minimum: 1, roles, minResources, laterMembers };
}

function parseTaskGroups(written: string, complain: Complain): TaskGroup[] {
  const entries = list(parseJson(TASK_GROUPS, written, complain)).map(fields);
  if (entries.length === 0) complain(`${TASK_GROUPS} is ${quote(written)}, but must be a list of task groups`);
  const groups = parseRoles(TASK_GROUPS, entries, complain).map((rule, index) => {
    const entry = entries[index]!;
    const nodes = parseNodeConstraints(entry, complain);
    return {
      rule,
      each: parseResources(entry.minResource, `the minResource of ${quote(rule.name)} in ${TASK_GROUPS}`, complain),
      nodes,
      constrained: nodes.nodeSelector.length + nodes.tolerations.length > 0 || !!nodes.nodeAffinity.required,
    };
  });
  // KubeRay also lists a worker group that scales from zero.
  const needed = groups.filter(({ rule }) => rule.minimum > 0);
  if (groups.length > 0 && needed.length === 0)
    complain(`the minimum of ${quote(groups[0]!.rule.name)} in ${TASK_GROUPS} is 0, but one task group must have more`);
  return needed;
}
