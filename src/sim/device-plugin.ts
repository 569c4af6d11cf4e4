import { hamiCards, NODE_LOCK } from '../model/cards/hami.js';
import { volcanoCards } from '../model/cards/volcano-vgpu.js';
import { attachmentOf } from '../model/claims/device-claim.js';
import type { ApiObject } from '../model/kinds.js';
import { texts } from '../model/raw.js';
import type { EmbeddedCluster } from './cluster.js';
import { reconcile } from './controller.js';
import { addressOf, fieldsAt, fieldsList, type PodObject } from './objects.js';

/** Stands in for HAMi's and Volcano's device plugins, which serve each pod as soon as it is bound. */
export function runDevicePlugin(cluster: EmbeddedCluster): void {
  const serve = (pod: PodObject): void => {
    const { annotations } = pod.metadata;
    const phaseKey = [hamiCards, volcanoCards].find(
      ({ phaseKey }) => annotations?.[phaseKey!] === 'allocating',
    )?.phaseKey;
    if (!phaseKey) return;
    cluster.clock.after(0, () => {
      const address = addressOf('pod', pod);
      if (cluster.get(address)) cluster.patch(address, { metadata: { annotations: { [phaseKey]: 'success' } } });
      unlock(cluster.get({ kind: 'node', name: pod.spec.nodeName! }));
    });
  };
  const unlock = (node: ApiObject | undefined): void => {
    if (node?.metadata.annotations?.[NODE_LOCK])
      cluster.patch(addressOf('node', node), { metadata: { annotations: { [NODE_LOCK]: null } } });
  };
  cluster.objects('node').forEach(unlock);
  for (const pod of cluster.objects('pod') as PodObject[]) if (pod.spec.nodeName) serve(pod);
  cluster.onChange(({ kind, before, after }) => {
    if (
      kind === 'pod' &&
      (after as PodObject | undefined)?.spec.nodeName &&
      !(before as PodObject | undefined)?.spec.nodeName
    )
      serve(after as PodObject);
  });
}

/** Stands in for DRA drivers, and meets every binding condition at once. */
export function runDeviceDriver(cluster: EmbeddedCluster): void {
  const attach = (claim: ApiObject): void => {
    const devices = fieldsList(fieldsAt(claim, 'status', 'allocation', 'devices').results).map(
      ({ driver, pool, device, shareID, bindingConditions }) => ({
        driver,
        pool,
        device,
        shareID,
        conditions: texts(bindingConditions).map((type) => ({ type, status: 'True' })),
      }),
    );
    cluster.patch(addressOf('resourceClaim', claim), { status: { devices } });
  };
  reconcile(cluster, 'resourceClaim', (claim) => attachmentOf(fieldsAt(claim, 'status')) === false, attach);
}
