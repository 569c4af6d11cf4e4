// What all controllers do to make a pod.
import { createHash } from 'node:crypto';
import type { ApiObject, ObjectMeta } from '../../model/kinds.js';
import { fields } from '../../model/raw.js';
import { fieldsAt } from '../objects.js';

export const PODS_MAX = 1_000_000;

export const tooManyPods = (): Error => new Error(`workloads may expand to at most ${PODS_MAX} pods in all`);

type Labels = Record<string, string>;

/** The part that all of a workload's pods share. */
export function podOf(owner: ApiObject, template: unknown, addedLabels: Labels): ApiObject {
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
    spec: fields(template).spec,
  };
}

export function renamed(pod: ApiObject, name: string, addedLabels?: Labels): ApiObject {
  const { labels } = pod.metadata;
  return { ...pod, metadata: { ...pod.metadata, name, labels: addedLabels ? { ...labels, ...addedLabels } : labels } };
}

export function uidOf({ kind, metadata }: ApiObject): string {
  return metadata.uid ?? digest(workloadKey(kind, metadata.namespace, metadata.name)).slice(0, 32);
}

export function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

export function workloadKey(kind: string | undefined, namespace: string | undefined, name: string): string {
  return `${kind}/${namespace || 'default'}/${name}`;
}
