// Makes and unmakes the claim through which devices serve a pod's extended resources.
import type { Api, Reply } from '../../../kube/api.js';
import { type DeviceClaim, parseDeviceClaim } from '../../../model/claims/device-claim.js';
import { spellOut } from '../../../model/claims/extended-claim.js';
import type { DeviceOrder } from '../../../model/claims/orders.js';
import { fields, type Fields } from '../../../model/raw.js';
import type { Pod } from '../../../model/types.js';
import { isTransient, podName } from '../calls.js';
import type { Editor } from './editor.js';
import { returnDevices } from './steps.js';

const setStatus = (api: Api, { namespace, name, uid }: Pod, status: Fields | null): Promise<Reply<void>> =>
  api.patch(
    { kind: 'pod', namespace, name },
    { metadata: { uid }, status: { extendedResourceClaimStatus: status } },
    { subresource: 'status' },
  );

/** Creates the claim and names it on its pod. Resolves with the order for the real claim, or with the problem. */
export async function createExtended(
  api: Api,
  order: DeviceOrder,
  created: (claim: DeviceClaim) => void,
): Promise<DeviceOrder | string> {
  const { pod } = order.consumers[0]!;
  const read = await api.get({ kind: 'pod', namespace: pod.namespace, name: pod.name });
  if (!read.ok) return `pod ${podName(pod)} cannot be read: ${read.message}`;
  const { object, allocation, status } = spellOut(pod, fields(read.value.spec), order.claim, order.allocation!);
  const reply = await api.create('resourceClaim', object);
  if (!reply.ok) return `resourceclaim "${order.claim.name}" cannot be created: ${reply.message}`;
  const claim = parseDeviceClaim(reply.value);
  created(claim);
  const named = await setStatus(api, pod, status);
  return named.ok
    ? { ...order, claim, allocation }
    : `the status of pod ${podName(pod)} cannot be updated: ${named.message}`;
}

/** The pod must be known to be unbound. Resolves with the problem, if there is one. */
export async function discardExtended(
  api: Api,
  editor: Editor,
  claim: DeviceClaim,
  pod: Pod,
): Promise<string | undefined> {
  const cleared = await setStatus(api, pod, null);
  // The pod may have gone, or another may have its name.
  if (!cleared.ok && (isTransient(cleared) || cleared.status === 403)) return cleared.message;
  const { problem } = await editor.edit(
    'resourceClaim',
    { ...claim, object: undefined },
    returnDevices(new Set([pod.uid]), true),
  );
  const removed = await api.remove({ kind: 'resourceClaim', namespace: claim.namespace, name: claim.name }, claim.uid);
  if (removed.ok) return problem;
  return removed.status === 404 ? undefined : removed.message;
}
