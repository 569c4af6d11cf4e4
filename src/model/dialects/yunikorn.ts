// YuniKorn's task groups. An application is one gang, and its task groups are that gang's roles.
import type { GangSpec } from '../gang.js';
import { parseResources } from '../quantity.js';
import { type Complain, fields, list, quote, text } from '../raw.js';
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
    const gang = gangId('yunikorn', pod.namespace, name);
    return { gang, name, groupKind: undefined, declared: parseDeclared(pod), needsGroup: false, role, rank: 0 };
  },
  forbidsEviction: ({ annotations }) => text(annotations['yunikorn.apache.org/allow-preemption']) === 'false',
};

function parseDeclared({ labels, annotations }: PodSource): GangSpec | undefined {
  const taskGroups = text(annotations[TASK_GROUPS]);
  if (!taskGroups) return undefined;
  const parameters = text(annotations['yunikorn.apache.org/schedulingPolicyParameters']) ?? '';
  const isSpark = labels.has('spark-role');
  return declaredSpec(['yunikorn', taskGroups, parameters, isSpark], (complain) => ({
    ...parseTaskGroups(taskGroups, isSpark, complain),
    timeoutMs: parseTimeoutSeconds(/\bplaceholderTimeoutInSeconds=(\d+)/.exec(parameters)?.[1]),
  }));
}

function parseTaskGroups(written: string, isSpark: boolean, complain: Complain): Settings {
  const groups = list(parseJson(TASK_GROUPS, written, complain)).map(fields);
  if (groups.length === 0) complain(`${TASK_GROUPS} is ${quote(written)}, but must be a list of task groups`);
  const roles = parseRoles(TASK_GROUPS, groups, complain, 1);
  const minResources = new Map<string, bigint>();
  roles.forEach(({ name, minimum }, index) => {
    const path = `the minResource of ${quote(name)} in ${TASK_GROUPS}`;
    for (const [resource, amount] of parseResources(groups[index]!.minResource, path, complain)) {
      minResources.set(resource, (minResources.get(resource) ?? 0n) + amount * BigInt(minimum));
    }
  });
  // A Spark driver makes its executors only once it runs, so it starts alone, with room kept for them.
  return isSpark ? { minimum: 1, minResources } : { minimum: 1, roles };
}
