import type { ApiObject } from '../../model/kinds.js';
import type { Fields } from '../../model/raw.js';
import { fieldsAt, fieldsList } from '../objects.js';
import { digest, podOf, renamed, uidOf, workloadKey } from './made-pods.js';

// What the controllers of Jobs, Deployments and the like would create.

type Expansion = (workload: ApiObject, spec: Fields, count: number) => Iterable<ApiObject>;

/** By `apiVersion kind`. */
export const EXPANSIONS = new Map<string, Expansion>([
  ['batch/v1 Job', jobPods],
  ['apps/v1 Deployment', deploymentObjects],
  ['apps/v1 ReplicaSet', replicaSetPods],
  ['v1 ReplicationController', replicaSetPods],
  ['apps/v1 StatefulSet', statefulSetObjects],
]);

export function replicasOf(workload: ApiObject): number {
  const { suspend, parallelism = 1, completions = Infinity, replicas = 1 } = fieldsAt(workload, 'spec');
  const { succeeded = 0 } = fieldsAt(workload, 'status');
  if (workload.kind !== 'Job') return Number(replicas);
  return suspend ? 0 : Math.min(Number(parallelism), Number(completions) - Number(succeeded));
}

function* jobPods(job: ApiObject, spec: Fields, count: number): Iterable<ApiObject> {
  const { name } = job.metadata;
  const uid = uidOf(job);
  const pod = podOf(job, spec.template, {
    'job-name': name,
    'controller-uid': uid,
    'batch.kubernetes.io/job-name': name,
    'batch.kubernetes.io/controller-uid': uid,
  });
  for (let index = 0; index < count; index++) {
    const indexed = spec.completionMode === 'Indexed' && { 'batch.kubernetes.io/job-completion-index': String(index) };
    yield renamed(pod, `${name}-${index}`, indexed || undefined);
  }
}

function* deploymentObjects(deployment: ApiObject, spec: Fields, count: number): Iterable<ApiObject> {
  const { name, namespace = 'default', creationTimestamp } = deployment.metadata;
  const hash = digest(workloadKey('Deployment', namespace, name)).slice(0, 10);
  const matchLabels = { ...fieldsAt(spec, 'selector', 'matchLabels'), 'pod-template-hash': hash };
  // Default spreading goes by the selector of a pod's ReplicaSet.
  const replicaSet = {
    apiVersion: 'apps/v1',
    kind: 'ReplicaSet',
    metadata: { name: `${name}-${hash}`, namespace, creationTimestamp },
    spec: { ...spec, selector: { ...fieldsAt(spec, 'selector'), matchLabels } },
  };
  yield replicaSet;
  const pod = podOf(replicaSet, spec.template, { 'pod-template-hash': hash });
  for (let index = 0; index < count; index++) yield renamed(pod, `${name}-${index}`);
}

function* replicaSetPods(replicaSet: ApiObject, spec: Fields, count: number): Iterable<ApiObject> {
  const pod = podOf(replicaSet, spec.template, {});
  for (let index = 0; index < count; index++) yield renamed(pod, `${replicaSet.metadata.name}-${index}`);
}

function* statefulSetObjects(set: ApiObject, spec: Fields, count: number): Iterable<ApiObject> {
  const pod = podOf(set, spec.template, {});
  const first = Number(fieldsAt(spec, 'ordinals').start ?? 0);
  const templates = fieldsList(spec.volumeClaimTemplates).map((claim) => ({
    claim,
    name: String(fieldsAt(claim, 'metadata').name),
  }));
  const otherVolumes = fieldsList(fieldsAt(pod, 'spec').volumes).filter(
    ({ name }) => !templates.some((template) => template.name === name),
  );
  for (let index = first; index < first + count; index++) {
    const podName = `${set.metadata.name}-${index}`;
    const volumes = [...otherVolumes];
    for (const { claim, name } of templates) {
      const claimName = `${name}-${podName}`;
      const metadata = { name: claimName, namespace: set.metadata.namespace };
      yield { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata, spec: claim.spec };
      volumes.push({ name, persistentVolumeClaim: { claimName } });
    }
    const labels = { 'statefulset.kubernetes.io/pod-name': podName, 'apps.kubernetes.io/pod-index': String(index) };
    yield {
      ...renamed(pod, podName, labels),
      ...(templates.length > 0 && { spec: { ...fieldsAt(pod, 'spec'), volumes } }),
    };
  }
}
