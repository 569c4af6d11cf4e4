import { GROUP_NAME } from '../../../model/dialects/volcano.js';
import { type ApiObject, type Kind, KINDS, type ObjectMeta } from '../../../model/kinds.js';
import { parsePod } from '../../../model/pod.js';
import { formatQuantity } from '../../../model/quantity.js';
import { fields } from '../../../model/raw.js';
import { kindOf, timestamp } from '../../objects.js';
import { podOf, renamed } from '../made-pods.js';
import type { Group } from './blueprint.js';

// The pods and the PodGroup that a blueprint comes to.

const KAI_QUEUE = 'kai.scheduler/queue';
const VOLCANO_QUEUES = ['volcano.sh/queue-name', 'scheduling.volcano.sh/queue-name'];

/** The PodGroup of the dialect that the job is written for, and then its pods. `existing` is a group that it owns. */
export function* objectsOf(job: ApiObject, group: Group, now: number, existing?: ApiObject): Iterable<ApiObject> {
  const { namespace, creationTimestamp = timestamp(now) } = job.metadata;
  const pods = group.roles.map((role) => podOf(job, role.template, {}));
  const parsed = pods.map((pod) => parsePod(pod));
  // A job whose pods declare their own gang needs no other.
  const isGang = group.minimum !== undefined && parsed.every(({ membership }) => !membership);
  const marks = { ...job.metadata.annotations, ...job.metadata.labels };
  const uses = (scheduler: string): boolean =>
    group.schedulerName === scheduler || parsed.some(({ schedulerName }) => schedulerName === scheduler);
  const named = (kind: string): string | undefined =>
    parsed.find(({ queue }) => queue?.startsWith(kind))?.queue?.split('/')[1];
  const kaiQueue = marks[KAI_QUEUE] ?? named('kaiQueue');
  const queue = group.queue ?? VOLCANO_QUEUES.map((key) => marks[key]).find(Boolean) ?? named('volcanoQueue');
  const isKai = kaiQueue !== undefined || uses('kai-scheduler');
  const isVolcano = Boolean(group.volcano ?? queue ?? group.priorityClassName) || uses('volcano');
  const kind = (existing && kindOf(existing)) ?? (isKai ? 'kaiGroup' : isVolcano ? 'volcanoGroup' : 'pluginsGroup');
  const name = existing?.metadata.name ?? group.name;

  if (isGang && !existing) {
    const total = new Map<string, bigint>();
    for (const [index, { count }] of group.roles.entries())
      for (const [resource, amount] of parsed[index]!.shape.requests)
        total.set(resource, (total.get(resource) ?? 0n) + BigInt(count) * amount);
    const all = Object.fromEntries(
      [...total].map(([resource, amount]) => [resource, formatQuantity(resource, amount)]),
    );
    const minResources = group.minResources === 'all' ? all : group.minResources;
    const spec = {
      minMember: group.minimum,
      minResources,
      queue: isKai ? (kaiQueue ?? group.queue) : queue,
      priorityClassName: group.priorityClassName,
      ...group.volcano,
    };
    const { annotations } = job.metadata;
    const metadata = {
      name,
      namespace,
      creationTimestamp,
      annotations,
      ownerReferences: pods[0]?.metadata.ownerReferences,
    };
    yield { apiVersion: KINDS[kind].apiVersions[0], kind: 'PodGroup', metadata, spec };
  }

  for (const [at, role] of group.roles.entries()) {
    const { metadata, spec } = pods[at]!;
    const joins = isGang
      ? JOINS[kind]?.(name, role.name)
      : { labels: kaiQueue === undefined ? {} : { [KAI_QUEUE]: kaiQueue } };
    const usual = group.schedulerName ?? (isKai ? 'kai-scheduler' : isVolcano ? 'volcano' : undefined);
    const pod = {
      ...pods[at]!,
      metadata: {
        ...metadata,
        creationTimestamp: role.isLater ? timestamp(Date.parse(creationTimestamp) + 1000) : creationTimestamp,
        labels: { ...metadata.labels, ...joins?.labels },
        annotations: { ...metadata.annotations, ...joins?.annotations },
      },
      spec: { schedulerName: usual, ...fields(spec) },
    };
    for (let index = 0; index < role.count; index++) yield renamed(pod, role.podName(index), role.labels?.(index));
  }
}

const JOINS: Partial<Record<Kind, (group: string, role: string) => Pick<ObjectMeta, 'labels' | 'annotations'>>> = {
  volcanoGroup: (group, role) => ({ annotations: { [GROUP_NAME]: group, 'volcano.sh/task-spec': role } }),
  kaiGroup: (group) => ({ annotations: { 'pod-group-name': group } }),
  pluginsGroup: (group) => ({ labels: { 'scheduling.x-k8s.io/pod-group': group } }),
};
