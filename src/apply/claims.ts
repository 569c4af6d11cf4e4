import { Settlement } from './commit/claims/settlement.js';
import type { Claims } from './commit/contract.js';
import type { DeviceOrder, VolumeOrder } from '../model/claims/orders.js';
import { hasClaims } from '../model/pod-claims.js';
import { groupHolding } from '../cache/claims/group-claims.js';
import type { Placement } from '../cache/transaction.js';
import type { Planner } from '../plan/planner.js';
import type { ClaimBinder } from './claim-binder.js';

const failed = (problem: string): Claims => ({
  settle: () => Promise.resolve(problem),
  giveBack: () => Promise.resolve(),
});

/** Takes the claims of a plan that is about to be committed. Undefined if none of them needs a write. */
export function claimsFor(
  { cache, framework }: Planner,
  binder: ClaimBinder,
  placements: readonly Placement[],
): Claims | undefined {
  if (!placements.some(({ pod }) => hasClaims(pod))) return undefined;
  const { claims } = framework;
  const devices = new Map<string, DeviceOrder>();
  const volumes = new Map<string, VolumeOrder>();
  const takings = placements
    .filter(({ pod }) => hasClaims(pod))
    .map(({ pod, nodeInfo }) => ({ pod, nodeInfo, taken: claims.takeToCommit(pod, nodeInfo) }));
  claims.fixPicks();
  for (const { pod, nodeInfo, taken } of takings) {
    if (!taken) return failed(`the claims of pod ${pod.namespace}/${pod.name} cannot be met on node ${nodeInfo.name}`);
    const consumer = { pod, node: nodeInfo.node! };
    for (const claim of taken.devices) {
      const { uid } = claim;
      const pick = claim.allocation ? undefined : cache.devices.picks.get(uid);
      if (!devices.has(uid))
        devices.set(uid, {
          claim,
          allocation: pick?.write(cache.features, cache.clock.now()),
          group: groupHolding(cache, pod, claim),
          consumers: [],
        });
      devices.get(uid)!.consumers.push(consumer);
    }
    for (const claim of taken.volumes) {
      const { volume, node } = cache.volumes.picks.get(claim.uid)!;
      if (!volumes.has(claim.uid)) volumes.set(claim.uid, { claim, volume, node, consumers: [] });
      volumes.get(claim.uid)!.consumers.push(consumer);
    }
  }
  if (devices.size + volumes.size === 0) return undefined;

  return new Settlement(
    {
      api: binder.api,
      editor: binder.editor,
      devicesAttached: (awaited, isSlow, stopping) => binder.devicesAttached(placements, awaited, isSlow, stopping),
      isContested: (claim) => binder.isContested(claim),
      doubt: (kind, claim, target) => binder.doubt(kind, claim, target),
      volumesBound: (orders, stopping) => binder.volumesBound(placements, orders, stopping),
    },
    { devices: [...devices.values()], volumes: [...volumes.values()] },
  );
}
