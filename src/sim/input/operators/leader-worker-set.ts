import { fields } from '../../../model/raw.js';
import { fieldsAt } from '../../objects.js';
import { PODS_MAX, tooManyPods } from '../made-pods.js';
import { countOf, GANG_SCHEDULING_IS_ON, type Group, type Operator, type Role } from './blueprint.js';

export const leaderWorkerSet: Operator = ({ metadata: { name, annotations } }, spec) => {
  const { size: written, workerTemplate, leaderTemplate = workerTemplate } = fieldsAt(spec, 'leaderWorkerTemplate');
  const [replicas, size] = [countOf(spec.replicas, 1), Math.max(1, countOf(written, 1))];
  if (replicas * size > PODS_MAX) throw tooManyPods();
  const leaderFirst = spec.startupPolicy === 'LeaderReady';
  const groups = Array.from({ length: replicas }, (_, group): Group => {
    const labels = (worker: number): Record<string, string> => ({
      'leaderworkerset.sigs.k8s.io/name': name,
      'leaderworkerset.sigs.k8s.io/group-index': `${group}`,
      'leaderworkerset.sigs.k8s.io/worker-index': `${worker}`,
    });
    const roles: Role[] = [
      { name: 'leader', template: fields(leaderTemplate), count: 1, podName: () => `${name}-${group}`, labels },
      {
        name: 'worker',
        template: fields(workerTemplate),
        count: size - 1,
        podName: (index) => `${name}-${group}-${index + 1}`,
        labels: (index) => labels(index + 1),
        isLater: leaderFirst,
      },
    ];
    return {
      name: `${name}-${group}`,
      roles,
      minimum: leaderFirst ? 1 : size,
      minResources: leaderFirst ? 'all' : undefined,
    };
  });
  const assumed = [
    GANG_SCHEDULING_IS_ON,
    leaderFirst && 'each leader is ready at once',
    annotations?.['leaderworkerset.sigs.k8s.io/exclusive-topology'] &&
      'exclusive-topology, which its webhook enforces, is not applied',
  ];
  return { groups, assumed };
};
