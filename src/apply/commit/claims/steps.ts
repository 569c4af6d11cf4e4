// The writes that kube-scheduler makes to claims and volumes, each as a step from whatever state it finds.
import { DEVICE_FINALIZER, parseAllocation } from '../../../model/claims/device-claim.js';
import type { DeviceOrder } from '../../../model/claims/orders.js';
import { reaches } from '../../../model/claims/reach.js';
import {
  BOUND_BY_CONTROLLER,
  isMeantFor,
  parseVolume,
  parseVolumeClaim,
  SELECTED_NODE,
  suits,
  type VolumeClaim,
} from '../../../model/claims/storage.js';
import type { ApiObject, ObjectMeta } from '../../../model/kinds.js';
import { type Fields, fields, list } from '../../../model/raw.js';
import type { Step, Write } from './editor.js';

const withMetadata = (object: ApiObject, metadata: Partial<ObjectMeta>): ApiObject => ({
  ...object,
  metadata: { ...object.metadata, ...metadata },
});
const annotated = (object: ApiObject, key: string, value: string): ApiObject =>
  withMetadata(object, { annotations: { ...object.metadata.annotations, [key]: value } });
const statusWrite = (object: ApiObject, status: Fields): Write => ({
  object: { ...object, status },
  subresource: 'status',
});

/** The finalizer, then the allocation and its consumers. `isContested` says if another claim has taken a device. */
export const reserveDevices =
  ({ allocation: planned, consumers, group }: DeviceOrder, isContested: () => boolean): Step =>
  (object) => {
    const status = fields(object.status);
    const { finalizers = [], deletionTimestamp } = object.metadata;
    const reservedFor = list(status.reservedFor).map(fields);
    const wanted = group
      ? [{ apiGroup: 'scheduling.k8s.io', resource: 'podgroups', name: group.name, uid: group.uid }]
      : consumers.map(({ pod: { name, uid } }) => ({ resource: 'pods', name, uid }));
    const missing = wanted.filter((one) => !reservedFor.some(({ uid }) => uid === one.uid));
    const found = parseAllocation(status.allocation);
    if (found) {
      const stranded = consumers.find(({ node }) => !reaches(found.reach, node));
      if (stranded) return `is not available on node ${stranded.node.name}`;
      if (missing.length === 0) return undefined;
    }
    if (deletionTimestamp) return 'is being deleted';
    if (found) return statusWrite(object, { ...status, reservedFor: [...reservedFor, ...missing] });
    if (!planned) return 'has lost its allocation';
    if (isContested()) return 'has lost a device to another claim';
    if (!finalizers.includes(DEVICE_FINALIZER))
      return { object: withMetadata(object, { finalizers: [...finalizers, DEVICE_FINALIZER] }) };
    return { ...statusWrite(object, { ...status, allocation: planned, reservedFor: missing }), takes: true };
  };

/**
 * Removes these pods from a claim, and frees its devices if nobody else is listed. An allocation that no scheduler
 * made, and so has no finalizer, is left alone unless `evenForeign`.
 */
export const returnDevices =
  (podUids: ReadonlySet<unknown>, evenForeign = false): Step =>
  (object) => {
    const status = fields(object.status);
    const { finalizers = [] } = object.metadata;
    const listed = list(status.reservedFor).map(fields);
    const others = listed.filter(({ uid }) => !podUids.has(uid));
    const isOurs = finalizers.includes(DEVICE_FINALIZER);
    if (status.allocation && others.length === 0 && (isOurs || evenForeign)) return statusWrite(object, {});
    if (others.length < listed.length) return statusWrite(object, { ...status, reservedFor: others });
    if (status.allocation || !isOurs) return undefined;
    return { object: withMetadata(object, { finalizers: finalizers.filter((one) => one !== DEVICE_FINALIZER) }) };
  };

/** Bumps an object's resourceVersion, so that an unanswered write based on the old one can no longer succeed. */
export const fence =
  (resourceVersion: string): Step =>
  (object) =>
    object.metadata.resourceVersion === resourceVersion
      ? { object: annotated(object, 'tutti.scheduler/fence', resourceVersion) }
      : undefined;

/** Points a volume at its claim. The volume controller does the rest. */
export const prebindVolume =
  (claim: VolumeClaim): Step =>
  (object) => {
    const volume = parseVolume(object);
    if (isMeantFor(volume, claim)) {
      if (volume.claimRef!.uid !== undefined) return undefined;
    } else if (!suits(volume, claim)) {
      return 'is no longer available';
    }
    const { namespace, name, uid, resourceVersion } = claim;
    const claimRef = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace, name, uid, resourceVersion };
    const marked = volume.claimRef ? object : annotated(object, BOUND_BY_CONTROLLER, 'yes');
    return { object: { ...marked, spec: { ...fields(object.spec), claimRef } }, takes: true };
  };

/** Tells the provisioner where the volume is wanted. */
export function selectNode(node: string): Step {
  let wasSelected = false;
  return (object) => {
    const { bound, selectedNode } = parseVolumeClaim(object);
    wasSelected ||= selectedNode === node;
    if (bound || wasSelected) return undefined;
    if (selectedNode !== undefined) return `is being provisioned for node ${selectedNode}`;
    return { object: annotated(object, SELECTED_NODE, node), takes: true };
  };
}
