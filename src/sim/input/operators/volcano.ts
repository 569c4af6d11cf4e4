import { NUMA_POLICY } from '../../../model/dialects/volcano.js';
import { type Fields, fields, isFields, text } from '../../../model/raw.js';
import { fieldsAt, fieldsList } from '../../objects.js';
import { countOf, ending, type Operator, type Role } from './blueprint.js';

function withNumaPolicy(template: Fields, policy: unknown): Fields {
  const annotations = { ...fieldsAt(template, 'metadata', 'annotations'), [NUMA_POLICY]: policy };
  return policy ? { ...template, metadata: { ...fields(template.metadata), annotations } } : template;
}

export const volcanoJob: Operator = ({ metadata: { name } }, spec) => {
  const tasks = fieldsList(spec.tasks).map((task, index): Fields & { name: string } => ({
    ...task,
    name: text(task.name) ?? `default${index}`,
  }));
  const roles = tasks.map((task): Role => {
    const size = countOf(fieldsAt(task, 'partitionPolicy').partitionSize, 0);
    return {
      name: task.name,
      template: ending(withNumaPolicy(fields(task.template), task.topologyPolicy)),
      count: countOf(task.replicas, 0),
      podName: (index) => `${name}-${task.name}-${index}`,
      labels: (index) => ({
        'volcano.sh/job-name': name,
        'volcano.sh/task-spec': task.name,
        ...(size > 0 && { 'volcano.sh/partition-id': `${Math.floor(index / size)}` }),
      }),
      isLater: task.dependsOn !== undefined,
    };
  });
  const minimums = tasks.map((task, index) => {
    const { partitionSize, minPartitions } = fieldsAt(task, 'partitionPolicy');
    return countOf(task.minAvailable, countOf(partitionSize, 0) * countOf(minPartitions, 0) || roles[index]!.count);
  });
  const subGroupPolicy = tasks.flatMap(({ name, partitionPolicy }) => {
    if (!isFields(partitionPolicy)) return [];
    const { partitionSize: subGroupSize, minPartitions: minSubGroups, networkTopology } = partitionPolicy;
    const labelSelector = { matchLabels: { 'volcano.sh/task-spec': name } };
    return {
      name,
      subGroupSize,
      minSubGroups,
      networkTopology,
      labelSelector,
      matchLabelKeys: ['volcano.sh/partition-id'],
    };
  });
  const minTaskMember = Object.fromEntries(tasks.map((task, index) => [task.name, minimums[index]]));
  const group = {
    name,
    roles,
    minimum: countOf(spec.minAvailable, 0) || minimums.reduce((sum, minimum) => sum + minimum, 0),
    queue: spec.queue,
    priorityClassName: spec.priorityClassName,
    schedulerName: text(spec.schedulerName) ?? 'volcano',
    volcano: { minTaskMember, subGroupPolicy, networkTopology: spec.networkTopology },
  };
  return {
    groups: [group],
    assumed: [roles.some(({ isLater }) => isLater) && 'tasks with dependsOn have their pods at once'],
  };
};
