import type { Cache } from '../cache/cache.js';
import { groupClaimFor } from '../cache/claims/group-claims.js';
import type { DeviceClaim } from '../model/claims/device-claim.js';
import { NONE } from '../model/raw.js';
import type { Pod } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import type { Planner } from '../plan/planner.js';
import type { SchedulingQueue } from '../queue/scheduling-queue.js';
import type { ClaimBinder } from './claim-binder.js';
import { readPod } from './commit/calls.js';
import { discardExtended } from './commit/claims/extended.js';
import { untilProblem } from './commit/claims/settlement.js';
import { returnDevices } from './commit/claims/steps.js';
import type { Effects } from './effects.js';

const RETRY_MS = 10_000;

/**
 * Gives back devices that are allocated to a unit that cannot start, as a crash between allocating and binding
 * leaves them. A unit that can start keeps its allocations, and they decide its nodes.
 */
export class StaleAllocations {
  readonly #effects: Effects;
  readonly #cache: Cache;
  readonly #planner: Planner;
  readonly #queue: SchedulingQueue;
  readonly #claimBinder: ClaimBinder;
  /** Units that wait for something other than room, to be looked at in the next round. */
  readonly #held = new Set<string>();
  /** Each version of a claim is given back once. In a dry run nothing changes, and the unit would try for ever. */
  readonly #returned = new WeakSet<DeviceClaim>();

  constructor(effects: Effects, planner: Planner, queue: SchedulingQueue, claimBinder: ClaimBinder) {
    this.#effects = effects;
    this.#cache = planner.cache;
    this.#planner = planner;
    this.#queue = queue;
    this.#claimBinder = claimBinder;
  }

  /** The unit cannot start. */
  note(unit: Unit, lacksRoom: boolean): void {
    if (!unit.pods.some(({ deviceClaims }) => deviceClaims.length > 0)) return;
    if (lacksRoom) return this.#sweep(unit, true);
    this.#held.add(unit.key);
    this.#effects.loop.ask();
  }

  review(): void {
    if (this.#held.size === 0) return;
    const queue = this.#queue;
    const cache = this.#cache;
    // A unit may be waiting for no more than this list, and it is not woken by it if it lacks members.
    if (cache.devices.sources.some(({ availability }) => availability === 'loading')) return;
    for (const key of this.#held) {
      const unit = queue.get(key);
      if (unit) this.#sweep(unit, false);
    }
    this.#held.clear();
  }

  #sweep(unit: Unit, lacksRoom: boolean): void {
    const { loop, log } = this.#effects;
    const cache = this.#cache;
    const planner = this.#planner;
    const { claims } = planner.framework;
    const idle = new Set<DeviceClaim>();
    const isIdle = (uid: string, pod: Pod): boolean => {
      const gang = cache.gangs.of(pod);
      return cache.pods.isWaiting(uid) || (uid === gang?.group?.uid && gang.size === gang.waiting.size);
    };
    for (const pod of unit.pods) {
      for (const leftover of cache.devices.extended.claims.get(pod.uid) ?? NONE)
        if (cache.pods.isWaiting(pod.uid) && !claims.isBusy(leftover) && !this.#returned.has(leftover))
          idle.add(leftover);
      for (const entry of pod.deviceClaims) {
        const { claimName } = groupClaimFor(cache, pod, entry)?.entry ?? entry;
        const claim = cache.devices.claimNamed(pod.namespace, claimName ?? '');
        if (
          !claim?.allocation ||
          claims.isBusy(claim) ||
          this.#returned.has(claim) ||
          !cache.profileOf(pod).filters.has('DynamicResources')
        )
          continue;
        // Like kube-scheduler, clear an allocation that nobody uses only if it may be what keeps the pod out.
        const blocks = lacksRoom && claim.allocation.reach !== undefined;
        const { reservedFor } = claim;
        if (reservedFor.length > 0 ? reservedFor.every((uid) => isIdle(uid, pod)) : blocks) idle.add(claim);
      }
    }
    if (idle.size === 0) return;

    log.info('Giving back the devices of a unit that cannot start', { unit: unit.label, claims: idle.size });
    const jobs = [...idle].map((claim) => ({
      claim,
      pods: (claim.servesPod ? [claim.servesPod] : claim.reservedFor).flatMap(
        (uid) => cache.pods.get(uid) ?? unit.pods,
      ),
    }));
    for (const claim of idle) claims.setReturning(claim, true);
    const finish = (): void => idle.forEach((claim) => claims.setReturning(claim, false));
    loop.after(
      untilProblem(jobs, ({ claim, pods }) => this.#giveBack(claim, pods)),
      (problem) => {
        if (problem === undefined) return finish();
        log.error('Devices could not be given back', { unit: unit.label, cause: problem });
        loop.later(RETRY_MS, () => {
          finish();
          this.note(unit, false);
        });
      },
    );
  }

  async #giveBack(claim: DeviceClaim, pods: readonly Pod[]): Promise<string | undefined> {
    // The watch may not yet show a bind that the last leader sent, and a running pod's devices must never be freed.
    for (const pod of pods) {
      const seen = await readPod(this.#effects.api, pod);
      if (!seen.ok) return seen.message;
      if (seen.node) return `pod ${pod.name} is bound`;
    }
    const step = returnDevices(new Set(claim.reservedFor), pods.length === 0);
    const { api, editor } = this.#claimBinder;
    const problem = claim.servesPod
      ? await discardExtended(api, editor, claim, pods[0]!)
      : (await editor.edit('resourceClaim', claim, step)).problem;
    if (problem === undefined) this.#returned.add(claim);
    return problem;
  }
}
