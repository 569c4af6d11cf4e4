import type { ApiObject } from '../model/kinds.js';
import type { Fields } from '../model/raw.js';
import type { EmbeddedCluster } from './cluster.js';
import { claimMetadata, reconcile } from './controller.js';
import { addressOf, fieldsAt, fieldsList } from './objects.js';

/** Stands in for the controller that makes ResourceClaims from templates and frees them with their pods. Returns a stop. */
export function runClaimController(cluster: EmbeddedCluster): () => void {
  const stops = [
    reconcile(
      cluster,
      'pod',
      (pod) => unmadeClaims(pod).length > 0,
      (pod) => makeClaims(cluster, pod),
    ),
    cluster.onChange(({ kind, before, after }) => {
      if (kind === 'pod' && !after && fieldsAt(before, 'spec').resourceClaims) {
        cluster.clock.after(0, () => releaseClaims(cluster, before!));
      }
    }),
  ];
  return () => stops.forEach((stop) => stop());
}

function unmadeClaims(pod: ApiObject): Fields[] {
  const made = (name: unknown): boolean => statusesOf(pod).some((status) => status.name === name);
  return fieldsList(fieldsAt(pod, 'spec').resourceClaims).filter(
    (claim) => claim.resourceClaimTemplateName && !made(claim.name),
  );
}

function statusesOf(pod: ApiObject): Fields[] {
  return fieldsList(fieldsAt(pod, 'status').resourceClaimStatuses);
}

function makeClaims(cluster: EmbeddedCluster, pod: ApiObject): void {
  const { namespace } = pod.metadata;
  for (const { name, resourceClaimTemplateName } of unmadeClaims(pod)) {
    const template = cluster.get({ kind: 'claimTemplate', namespace, name: String(resourceClaimTemplateName) });
    if (!template) continue;
    const metadata = claimMetadata(pod, String(name));
    cluster.apply({
      apiVersion: 'resource.k8s.io/v1',
      kind: 'ResourceClaim',
      metadata,
      spec: fieldsAt(template, 'spec', 'spec'),
    });
    cluster.patch(addressOf('pod', pod), {
      status: { resourceClaimStatuses: [{ name, resourceClaimName: metadata.name }] },
    });
  }
}

function releaseClaims(cluster: EmbeddedCluster, pod: ApiObject): void {
  const { namespace, uid } = pod.metadata;
  for (const { resourceClaimName } of [...fieldsList(fieldsAt(pod, 'spec').resourceClaims), ...statusesOf(pod)]) {
    const address = { kind: 'resourceClaim', namespace, name: String(resourceClaimName) } as const;
    const claim = cluster.get(address);
    if (!claim) continue;
    const reservedFor = fieldsList(fieldsAt(claim, 'status').reservedFor).filter((user) => user.uid !== uid);
    const freed = { metadata: { finalizers: null }, status: { reservedFor: null, allocation: null } };
    cluster.patch(address, reservedFor.length > 0 ? { status: { reservedFor } } : freed);
    if (claim.metadata.ownerReferences?.some((owner) => owner.uid === uid)) cluster.delete(address);
  }
}
