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
      (pod) => makeClaims(cluster, 'pod', pod),
    ),
    reconcile(
      cluster,
      'nativeGroup',
      (group) => unmadeClaims(group).length > 0,
      (group) => makeClaims(cluster, 'nativeGroup', group),
    ),
    cluster.onChange(({ kind, before, after }) => {
      if (
        kind === 'pod' &&
        !after &&
        (fieldsAt(before, 'spec').resourceClaims ?? fieldsAt(before, 'status').extendedResourceClaimStatus)
      ) {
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

function makeClaims(cluster: EmbeddedCluster, kind: 'pod' | 'nativeGroup', owner: ApiObject): void {
  const { namespace } = owner.metadata;
  const groupName = String(fieldsAt(owner, 'spec', 'schedulingGroup').podGroupName);
  const ofGroup = fieldsList(
    fieldsAt(cluster.get({ kind: 'nativeGroup', namespace, name: groupName }), 'spec').resourceClaims,
  );
  const statuses = statusesOf(owner).slice();
  for (const { name, resourceClaimTemplateName } of unmadeClaims(owner)) {
    if (ofGroup.some((one) => one.name === name && one.resourceClaimTemplateName === resourceClaimTemplateName))
      continue;
    const template = cluster.get({ kind: 'claimTemplate', namespace, name: String(resourceClaimTemplateName) });
    if (!template) continue;
    const metadata = claimMetadata(owner, String(name));
    cluster.apply({
      apiVersion: 'resource.k8s.io/v1',
      kind: 'ResourceClaim',
      metadata,
      spec: fieldsAt(template, 'spec', 'spec'),
    });
    statuses.push({ name, resourceClaimName: metadata.name });
    cluster.patch(addressOf(kind, owner), { status: { resourceClaimStatuses: statuses.slice() } });
  }
}

function releaseClaims(cluster: EmbeddedCluster, pod: ApiObject): void {
  const { namespace, uid } = pod.metadata;
  for (const { resourceClaimName } of [
    ...fieldsList(fieldsAt(pod, 'spec').resourceClaims),
    ...statusesOf(pod),
    fieldsAt(pod, 'status', 'extendedResourceClaimStatus'),
  ]) {
    const address = { kind: 'resourceClaim', namespace, name: String(resourceClaimName) } as const;
    const claim = cluster.get(address);
    if (!claim) continue;
    const reservedFor = fieldsList(fieldsAt(claim, 'status').reservedFor).filter((user) => user.uid !== uid);
    const freed = { metadata: { finalizers: null }, status: { reservedFor: null, allocation: null } };
    cluster.patch(address, reservedFor.length > 0 ? { status: { reservedFor } } : freed);
    if (claim.metadata.ownerReferences?.some((owner) => owner.uid === uid)) cluster.delete(address);
  }
}
