import { fields, isFields } from '../../../model/raw.js';
import { fieldsAt } from '../../objects.js';
import { countOf, ending, GANG_SCHEDULING_IS_ON, type Operator, type Role, sizeOfRoles } from './blueprint.js';

/** PyTorchJob, TFJob, MPIJob and their like differ only in the name of one field. */
export const kubeflowJob: Operator = ({ kind, metadata: { name } }, spec) => {
  const field = Object.keys(spec).find((key) => key.endsWith('ReplicaSpecs'));
  if (!field) throw new Error('spec has no replica specs, such as pytorchReplicaSpecs');
  const launchesLater = spec.launcherCreationPolicy === 'WaitForWorkersReady';
  const roles = Object.entries(fieldsAt(spec, field)).map(([type, replicaSpec]): Role => {
    const role = type.toLowerCase();
    const isLauncher = kind === 'MPIJob' && role === 'launcher';
    return {
      name: role,
      template: ending(fields(replicaSpec).template),
      count: countOf(fields(replicaSpec).replicas, 1),
      podName: (index) => (isLauncher ? `${name}-launcher` : `${name}-${role}-${index}`),
      labels: () => ({ 'training.kubeflow.org/job-name': name, 'training.kubeflow.org/replica-type': role }),
      isLater: isLauncher && launchesLater,
    };
  });
  const policy = fieldsAt(spec, 'runPolicy', 'schedulingPolicy');
  const group = {
    name,
    roles,
    minimum: countOf(policy.minAvailable, sizeOfRoles(roles)),
    minResources: isFields(policy.minResources) ? policy.minResources : undefined,
    queue: policy.queue,
    priorityClassName: policy.priorityClass,
  };
  return { groups: [group], assumed: [GANG_SCHEDULING_IS_ON, launchesLater && 'the launcher exists at once'] };
};
