import { type Fields, fields, isFields, quote, text } from '../../../model/raw.js';
import { fieldsAt, fieldsList } from '../../objects.js';
import { countOf, GANG_SCHEDULING_IS_ON, type Operator, type Role } from './blueprint.js';

const LEAST_OVERHEAD_MIB = 384;
const MIB_PER_UNIT: Record<string, number> = { k: 2 ** -10, m: 1, g: 2 ** 10, t: 2 ** 20 };

/** The JVM's units, in which `4g` is 4Gi. Spark takes a bare number for MiB. */
function mebibytes(written: unknown): number {
  const [, amount, unit = 'm'] = /^(\d+)(?:([kmgt])(?:i?b?))?$/i.exec(String(written).trim()) ?? [];
  if (!amount) throw new Error(`memory must be a size such as 512m or 4g, not ${quote(written)}`);
  return Math.ceil(Number(amount) * MIB_PER_UNIT[unit.toLowerCase()]!);
}

function templateOf(spec: Fields, role: 'driver' | 'executor'): Fields {
  const pod = fieldsAt(spec, role);
  const setting = (name: string): unknown => fieldsAt(spec, 'sparkConf')[`spark.${role}.${name}`];
  const memory = mebibytes(pod.memory ?? setting('memory') ?? '1g');
  const factor = Number(spec.memoryOverheadFactor ?? (spec.type === 'Python' || spec.type === 'R' ? 0.4 : 0.1));
  const stated = pod.memoryOverhead ?? setting('memoryOverhead');
  const overhead = stated === undefined ? Math.max(LEAST_OVERHEAD_MIB, Math.floor(factor * memory)) : mebibytes(stated);
  const amount = setting('resource.gpu.amount');
  const gpu =
    amount && !pod.gpu
      ? { name: `${text(setting('resource.gpu.vendor')) ?? 'nvidia.com'}/gpu`, quantity: amount }
      : fields(pod.gpu);
  const requests = {
    cpu:
      pod.coreRequest ??
      fieldsAt(spec, 'sparkConf')[`spark.kubernetes.${role}.request.cores`] ??
      pod.cores ??
      setting('cores') ??
      1,
    memory: `${memory + overhead}Mi`,
  };
  const resources = { requests, limits: gpu.name ? { [String(gpu.name)]: gpu.quantity ?? 1 } : {} };
  const template = fieldsAt(pod, 'template');
  const scheduling = ['affinity', 'tolerations', 'schedulerName', 'priorityClassName', 'initContainers'].filter(
    (field) => field in pod,
  );
  return {
    metadata: {
      labels: { ...fieldsAt(template, 'metadata', 'labels'), ...fields(pod.labels) },
      annotations: { ...fieldsAt(template, 'metadata', 'annotations'), ...fields(pod.annotations) },
    },
    spec: {
      ...fieldsAt(template, 'spec'),
      ...Object.fromEntries(scheduling.map((field) => [field, pod[field]])),
      nodeSelector: {
        ...fieldsAt(template, 'spec', 'nodeSelector'),
        ...fields(spec.nodeSelector),
        ...fields(pod.nodeSelector),
      },
      restartPolicy: 'Never',
      containers: [{ name: role, resources }, ...fieldsList(pod.sidecars)],
    },
  };
}

export const sparkApplication: Operator = ({ metadata: { name } }, spec) => {
  const [enabled, initialExecutors, minExecutors] = ['enabled', 'initialExecutors', 'minExecutors'].map(
    (field) =>
      fieldsAt(spec, 'dynamicAllocation')[field] ?? fieldsAt(spec, 'sparkConf')[`spark.dynamicAllocation.${field}`],
  );
  const instances = fieldsAt(spec, 'executor').instances ?? fieldsAt(spec, 'sparkConf')['spark.executor.instances'];
  const count =
    String(enabled) === 'true'
      ? Math.max(...[instances, initialExecutors, minExecutors].map((one) => countOf(one, 0)))
      : countOf(instances, 2);
  const labels = (role: string) => () => ({ 'spark-role': role, 'sparkoperator.k8s.io/app-name': name });
  const roles: Role[] = [
    {
      name: 'driver',
      template: templateOf(spec, 'driver'),
      count: 1,
      podName: () => `${name}-driver`,
      labels: labels('driver'),
    },
    {
      name: 'executor',
      template: templateOf(spec, 'executor'),
      count,
      podName: (index) => `${name}-exec-${index + 1}`,
      labels: labels('executor'),
      isLater: true,
    },
  ];
  const { queue, priorityClassName, resources } = fieldsAt(spec, 'batchSchedulerOptions');
  const schedulerName = spec.batchScheduler === 'volcano' ? 'volcano' : undefined;
  // YuniKorn's queues have the same field, and are not read.
  const options = spec.batchScheduler === 'yunikorn' ? {} : { queue, priorityClassName };
  return {
    groups: [
      { name, roles, minimum: 1, minResources: isFields(resources) ? resources : 'all', schedulerName, ...options },
    ],
    assumed: [!spec.batchScheduler && GANG_SCHEDULING_IS_ON, 'the driver asks for its executors at once'],
  };
};
