import type { ApiObject, Kind } from '../../model/kinds.js';
import { parseNanos } from '../../model/quantity.js';
import { type Fields, quote } from '../../model/raw.js';
import type { EmbeddedCluster } from '../cluster.js';
import { addressOf, fieldsAt, fieldsList, kindOf } from '../objects.js';
import { QUEUE_KINDS } from '../usage.js';
import { atOrigin } from './manifests.js';
import { isWorkload, Workloads } from './workloads.js';

/** Admission reads these, so they go in before all else, wherever they stand in the input. */
const READ_BY_ADMISSION = new Set<Kind | undefined>(['priorityClass', 'runtimeClass', 'storageClass']);

/** Kinds whose controllers are not simulated, such as CronJob and RayService. */
const POD_MAKER = /^(\w*Job|DaemonSet|RayService|\w*SparkApplication) /;

/** Fills an empty cluster with a user's objects, and returns notes on what it left out. */
export function load(cluster: EmbeddedCluster, objects: readonly ApiObject[]): string[] {
  const workloads = new Workloads(objects, cluster.clock.now());
  const skipped = new Map<string, number>();

  const apply = (object: ApiObject): void => {
    const kind = kindOf(object) === 'koordinatorReservation' ? undefined : kindOf(object);
    if (kind) cluster.apply(kind === 'pod' ? readyPod(object) : object);
    if (isWorkload(object)) {
      for (const made of workloads.expand(object)) {
        if (made.kind === 'Pod') cluster.apply(readyPod(withFreeName(cluster, made)));
        else if (!cluster.get(addressOf(kindOf(made)!, made))) cluster.apply(made);
      }
    } else if (!kind) {
      const type = `${object.kind} (${object.apiVersion})`;
      skipped.set(type, (skipped.get(type) ?? 0) + 1);
    }
  };

  const stages: ApiObject[][] = [impliedPriorityClasses(objects), [], []];
  // Workloads go last, so that their pods and claims never replace ones that were given.
  for (const object of objects)
    stages[READ_BY_ADMISSION.has(kindOf(object)) ? 0 : isWorkload(object) ? 2 : 1]!.push(object);
  for (const object of stages.flat()) atOrigin(object, () => apply(object));

  // A dump without queues says nothing about them, which is not the same as saying that they are missing.
  for (const kind of QUEUE_KINDS) cluster.setServed(kind, cluster.objects(kind).length > 0);
  return [
    ...workloads.notes(),
    ...[...skipped].map(([type, count]) => `skipped ${count} of kind ${type}, ${whySkipped(type)}`),
  ];
}

function whySkipped(type: string): string {
  if (type.startsWith('KubeSchedulerConfiguration ')) return 'which applies only if given with --config';
  if (POD_MAKER.test(type)) return 'whose pods count only if they are in the input';
  return 'which tutti does not read';
}

function readyPod(pod: ApiObject): ApiObject {
  if (fieldsList(fieldsAt(pod, 'spec').containers).length === 0) throw new Error('a pod needs at least one container');
  refuseFractions(fieldsAt(pod, 'spec'));
  // No controller is here to remove a finalizer, so an evicted pod would never leave.
  return pod.metadata.finalizers ? { ...pod, metadata: { ...pod.metadata, finalizers: undefined } } : pod;
}

/** As the API server does. Its message would not say what to write instead. */
function refuseFractions({ containers, initContainers }: Fields): void {
  for (const container of [...fieldsList(initContainers), ...fieldsList(containers)]) {
    for (const amounts of [fieldsAt(container, 'resources', 'limits'), fieldsAt(container, 'resources', 'requests')]) {
      for (const name in amounts) {
        if (
          !name.includes('/') ||
          name.includes('kubernetes.io/') ||
          (parseNanos(amounts[name]) ?? 0n) % 1_000_000_000n === 0n
        )
          continue;
        const advice = /gpu/i.test(name)
          ? '. To share a GPU, ask for 1 and a part of it, such as nvidia.com/gpumem-percentage: 50; see docs/gpu-sharing.md'
          : '';
        throw new Error(`${name} is ${quote(amounts[name])}, but the API server takes only a whole number${advice}`);
      }
    }
  }
}

/** A Job and a Deployment may share a name, and their pods must not. */
function withFreeName(cluster: EmbeddedCluster, pod: ApiObject): ApiObject {
  let { metadata } = pod;
  for (let serial = 2; cluster.get({ kind: 'pod', namespace: metadata.namespace, name: metadata.name }); serial++) {
    metadata = { ...metadata, name: `${pod.metadata.name}-${serial}` };
  }
  return metadata === pod.metadata ? pod : { ...pod, metadata };
}

/** A dumped pod shows the value of its PriorityClass, which its group and new pods may name too. */
function impliedPriorityClasses(objects: readonly ApiObject[]): ApiObject[] {
  const classes = new Map<string, ApiObject>();
  for (const object of objects) {
    const { priorityClassName: name, priority: value, preemptionPolicy } = fieldsAt(object, 'spec');
    if (object.kind !== 'Pod' || typeof name !== 'string' || value === undefined || classes.has(name)) continue;
    classes.set(name, {
      apiVersion: 'scheduling.k8s.io/v1',
      kind: 'PriorityClass',
      metadata: { name },
      value,
      preemptionPolicy,
    });
  }
  return [...classes.values()];
}
