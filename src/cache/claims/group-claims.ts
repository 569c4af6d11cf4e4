// A native PodGroup may list claims. A member's entry that equals one of those means the group's claim.
import type { DeviceClaim } from '../../model/claims/device-claim.js';
import type { PodGroup } from '../../model/gang.js';
import type { Pod, PodDeviceClaim } from '../../model/types.js';
import type { Cache } from '../cache.js';

export function groupClaimFor(
  { gangs }: Cache,
  pod: Pod,
  { name, template, claimName }: PodDeviceClaim,
): { group: PodGroup; entry: PodDeviceClaim } | undefined {
  const group = gangs.of(pod)?.group;
  const entry = group?.spec.claims.find(
    (one) => one.name === name && one.template === template && (template !== undefined || one.claimName === claimName),
  );
  return entry && { group: group!, entry };
}

/** The group for which the claim is reserved, once, in place of its members. */
export function groupHolding(cache: Cache, pod: Pod, claim: DeviceClaim): PodGroup | undefined {
  const matches = pod.deviceClaims.map((entry) => groupClaimFor(cache, pod, entry));
  return matches.find((match) => match?.entry.claimName === claim.name)?.group;
}
