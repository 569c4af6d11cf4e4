// What the controllers of Jobs, Deployments and the like would create.
import { createHash } from 'node:crypto';
import type { ApiObject, ObjectMeta } from '../../model/kinds.js';
import type { Fields } from '../../model/raw.js';
import { fieldsAt, fieldsList } from '../objects.js';

const PODS_MAX = 1_000_000;

type Labels = Record<string, string>;
type Expansion = (workload: ApiObject, spec: Fields, count: number) => Iterable<ApiObject>;

const EXPANSIONS = new Map<string, Expansion>([
  ['batch/v1 Job', jobPods],
  ['apps/v1 Deployment', deploymentObjects],
  ['apps/v1 ReplicaSet', replicaSetPods],
  ['v1 ReplicationController', replicaSetPods],
  ['apps/v1 StatefulSet', statefulSetObjects],
]);

export const WORKLOAD_TYPES = [...EXPANSIONS.keys()];

export function isWorkload({ apiVersion, kind }: ApiObject): boolean {
  return EXPANSIONS.has(`${apiVersion} ${kind}`);
}

/** Expands the workloads of one input, apart from those whose pods are in it already. */
export class Workloads {
  private readonly withPods = new Set<string>();
  /** Of namesakes, the last one given replaces the others. */
  private readonly present = new Map<string, ApiObject>();
  private podsLeft = PODS_MAX;

  constructor(objects: readonly ApiObject[]) {
    for (const object of objects) {
      const { namespace, name, ownerReferences, labels } = object.metadata;
      if (isWorkload(object)) this.present.set(keyOf(object.kind, namespace, name), object);
      if (object.kind !== 'Pod') continue;
      for (const owner of ownerReferences ?? []) {
        this.withPods.add(keyOf(owner.kind, namespace, owner.name));
        // A dump seldom holds the ReplicaSet between a Deployment and its pods, but its name gives the link.
        const suffix = `-${labels?.['pod-template-hash']}`;
        if (owner.kind === 'ReplicaSet' && String(owner.name).endsWith(suffix)) {
          this.withPods.add(keyOf('Deployment', namespace, owner.name.slice(0, -suffix.length)));
        }
      }
    }
  }

  expand(workload: ApiObject): Iterable<ApiObject> {
    const { namespace, name, ownerReferences = [], deletionTimestamp } = workload.metadata;
    const key = keyOf(workload.kind, namespace, name);
    if (deletionTimestamp || this.withPods.has(key) || this.present.get(key) !== workload) return [];
    if (ownerReferences.some((owner) => this.present.has(keyOf(owner.kind, namespace, owner.name)))) return [];
    const spec = fieldsAt(workload, 'spec');
    const count = workload.kind === 'Job' ? jobSize(workload, spec) : Number(spec.replicas ?? 1);
    if (!(count >= 0)) throw new Error('the number of pods must not be negative');
    if ((this.podsLeft -= count) < 0) throw new Error(`workloads may expand to at most ${PODS_MAX} pods in all`);
    return EXPANSIONS.get(`${workload.apiVersion} ${workload.kind}`)!(workload, spec, count);
  }
}

function jobSize(job: ApiObject, { suspend, parallelism = 1, completions = Infinity }: Fields): number {
  const { conditions, succeeded = 0 } = fieldsAt(job, 'status');
  const ended = fieldsList(conditions).some(
    ({ type, status }) => (type === 'Complete' || type === 'Failed') && status === 'True',
  );
  return suspend || ended ? 0 : Math.min(Number(parallelism), Number(completions) - Number(succeeded));
}

function* jobPods(job: ApiObject, spec: Fields, count: number): Iterable<ApiObject> {
  const { name } = job.metadata;
  const uid = uidOf(job);
  const pod = podOf(job, {
    'job-name': name,
    'controller-uid': uid,
    'batch.kubernetes.io/job-name': name,
    'batch.kubernetes.io/controller-uid': uid,
  });
  for (let index = 0; index < count; index++) {
    const indexed = spec.completionMode === 'Indexed' && { 'batch.kubernetes.io/job-completion-index': String(index) };
    yield named(pod, `${name}-${index}`, indexed || undefined);
  }
}

function* deploymentObjects(deployment: ApiObject, spec: Fields, count: number): Iterable<ApiObject> {
  const { name, namespace = 'default', creationTimestamp } = deployment.metadata;
  const hash = digest(keyOf('Deployment', namespace, name)).slice(0, 10);
  const matchLabels = { ...fieldsAt(spec, 'selector', 'matchLabels'), 'pod-template-hash': hash };
  // Default spreading goes by the selector of a pod's ReplicaSet.
  const replicaSet = {
    apiVersion: 'apps/v1',
    kind: 'ReplicaSet',
    metadata: { name: `${name}-${hash}`, namespace, creationTimestamp },
    spec: { ...spec, selector: { ...fieldsAt(spec, 'selector'), matchLabels } },
  };
  yield replicaSet;
  const pod = podOf(replicaSet, { 'pod-template-hash': hash });
  for (let index = 0; index < count; index++) yield named(pod, `${name}-${index}`);
}

function* replicaSetPods(replicaSet: ApiObject, _spec: Fields, count: number): Iterable<ApiObject> {
  const pod = podOf(replicaSet, {});
  for (let index = 0; index < count; index++) yield named(pod, `${replicaSet.metadata.name}-${index}`);
}

function* statefulSetObjects(set: ApiObject, spec: Fields, count: number): Iterable<ApiObject> {
  const pod = podOf(set, {});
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
      ...named(pod, podName, labels),
      ...(templates.length > 0 && { spec: { ...fieldsAt(pod, 'spec'), volumes } }),
    };
  }
}

/** The part that all of a workload's pods share. */
function podOf(owner: ApiObject, addedLabels: Labels): ApiObject {
  const template = fieldsAt(owner, 'spec', 'template');
  const { labels, annotations } = fieldsAt(template, 'metadata') as Partial<ObjectMeta>;
  const { name, namespace, creationTimestamp } = owner.metadata;
  const ownerReferences = [
    { apiVersion: owner.apiVersion!, kind: owner.kind!, name, uid: uidOf(owner), controller: true },
  ];
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name,
      namespace,
      creationTimestamp,
      labels: { ...labels, ...addedLabels },
      annotations,
      ownerReferences,
    },
    spec: template.spec,
  };
}

function named(pod: ApiObject, name: string, addedLabels?: Labels): ApiObject {
  const { labels } = pod.metadata;
  return { ...pod, metadata: { ...pod.metadata, name, labels: addedLabels ? { ...labels, ...addedLabels } : labels } };
}

function uidOf({ kind, metadata }: ApiObject): string {
  return metadata.uid ?? digest(keyOf(kind, metadata.namespace, metadata.name)).slice(0, 32);
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

function keyOf(kind: string | undefined, namespace: string | undefined, name: string): string {
  return `${kind}/${namespace || 'default'}/${name}`;
}
