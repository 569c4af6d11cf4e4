import type { ApiObject } from '../../../model/kinds.js';
import { type Fields, fields, isFields } from '../../../model/raw.js';
import { fieldsAt, fieldsList } from '../../objects.js';
import {
  countOf,
  ending,
  GANG_SCHEDULING_IS_ON,
  type Group,
  type Operator,
  type Role,
  sizeOfRoles,
} from './blueprint.js';

/** KubeRay's own, for a RayJob that gives no template. */
const SUBMITTER = {
  spec: { containers: [{ name: 'submitter', resources: { requests: { cpu: '500m', memory: '200Mi' } } }] },
};

function clusterOf(
  { metadata: { name, labels = {} } }: ApiObject,
  spec: Fields,
  asPod: (template: unknown) => Fields,
): Group {
  const marks = (type: string, group: string) => () => ({
    'ray.io/cluster': name,
    'ray.io/node-type': type,
    'ray.io/group': group,
  });
  const head = {
    name: 'head',
    template: asPod(fieldsAt(spec, 'headGroupSpec').template),
    count: 1,
    podName: () => `${name}-head`,
    labels: marks('head', 'headgroup'),
  };
  const groups = fieldsList(spec.workerGroupSpecs).filter(({ suspend }) => !suspend);
  const workers = groups.map(({ groupName, template, replicas, minReplicas, maxReplicas, numOfHosts }): Role => {
    const clamped = Math.min(
      Math.max(countOf(replicas, 0), countOf(minReplicas, 0)),
      countOf(maxReplicas, Number.MAX_SAFE_INTEGER),
    );
    return {
      name: String(groupName),
      template: asPod(template),
      count: clamped * countOf(numOfHosts, 1),
      podName: (index) => `${name}-${String(groupName)}-worker-${index}`,
      labels: marks('worker', String(groupName)),
    };
  });
  const schedulerName = labels['ray.io/scheduler-name'];
  const isVolcano = schedulerName === 'volcano' || 'volcano.sh/queue-name' in labels;
  const least = groups.reduce(
    (sum, { minReplicas, numOfHosts }) => sum + countOf(minReplicas, 0) * countOf(numOfHosts, 1),
    1,
  );
  const minimum = isVolcano && spec.enableInTreeAutoscaling ? least : 1 + sizeOfRoles(workers);
  // The head must be part of any smaller minimum.
  const roles = [head, ...workers.map((role) => ({ ...role, isLater: minimum <= sizeOfRoles(workers) }))];
  return { name, roles, minimum, schedulerName, priorityClassName: labels['ray.io/priority-class-name'] };
}

export const rayCluster: Operator = (job, spec) => ({
  groups: [clusterOf(job, spec, fields)],
  assumed: [GANG_SCHEDULING_IS_ON],
});

export const rayJob: Operator = (job, spec) => {
  if (!isFields(spec.rayClusterSpec))
    return { groups: [], assumed: ['it runs on a RayCluster that exists, and has no pods of its own'] };
  const cluster = clusterOf(job, spec.rayClusterSpec, ending);
  if ((spec.submissionMode ?? 'K8sJobMode') !== 'K8sJobMode')
    return { groups: [cluster], assumed: [GANG_SCHEDULING_IS_ON] };
  const template = ending(spec.submitterPodTemplate ?? SUBMITTER);
  const submitter = {
    name: 'submitter',
    template,
    count: 1,
    podName: () => `${job.metadata.name}-submitter`,
    isLater: true,
  };
  const minResources = cluster.minimum === sizeOfRoles(cluster.roles) ? 'all' : undefined;
  return {
    groups: [{ ...cluster, roles: [...cluster.roles, submitter], minResources }],
    assumed: [GANG_SCHEDULING_IS_ON, 'the submitter exists at once'],
  };
};
