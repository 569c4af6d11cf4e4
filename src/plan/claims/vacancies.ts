import type { Cache } from '../../cache/cache.js';
import type { DeviceClaim } from '../../model/claims/device-claim.js';
import type { NodeMemo } from './node-memo.js';

/** The claims whose devices a transaction counts as free, because every pod that uses them is gone in it. */
export class Vacancies {
  readonly #cache: Cache;
  readonly #memo: NodeMemo;
  readonly #removed = new Set<string>();
  readonly #lifted = new Set<DeviceClaim>();

  constructor(cache: Cache, memo: NodeMemo) {
    this.#cache = cache;
    this.#memo = memo;
  }

  vacated(uid: string): void {
    const claims = this.#cache.devices.byConsumer.get(uid);
    if (!claims) return;
    this.#removed.add(uid);
    for (const claim of claims) if (this.#isUnused(claim)) this.#lift(claim, true);
  }

  returned(uid: string): void {
    if (this.#removed.delete(uid))
      for (const claim of this.#cache.devices.byConsumer.get(uid)!) this.#lift(claim, false);
  }

  liftOrphans(): (() => void) | undefined {
    const { devices, ledger } = this.#cache;
    const orphans = [...devices.departed]
      .flatMap((uid) => [...devices.byConsumer.get(uid)!])
      .filter((claim) => !this.#lifted.has(claim) && this.#isUnused(claim));
    if (orphans.length === 0) return undefined;
    const liftAll = (lifted: boolean): void => {
      for (const claim of orphans) this.#lift(claim, lifted);
      // No pod has left a node to say which nodes have changed.
      this.#memo.clear();
      ledger.forgetTouches();
    };
    liftAll(true);
    return () => liftAll(false);
  }

  #isUnused({ pods }: DeviceClaim): boolean {
    return pods.every((uid) => this.#removed.has(uid) || this.#cache.devices.departed.has(uid));
  }

  #lift(claim: DeviceClaim, lifted: boolean): void {
    if (lifted === this.#lifted.has(claim)) return;
    this.#lifted[lifted ? 'add' : 'delete'](claim);
    this.#cache.devices.inventory.hold(claim.allocation!.devices, lifted ? -1 : 1);
  }
}
