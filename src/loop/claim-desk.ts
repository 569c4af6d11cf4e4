import { progressOf } from '../cluster/claims/binding-progress.js';
import { Groups } from '../cluster/claims/groups.js';
import { type EditedKind, Editor } from '../commit/claims/editor.js';
import { fence } from '../commit/claims/steps.js';
import type { DeviceClaim } from '../model/claims/device-claim.js';
import type { VolumeOrder } from '../model/claims/orders.js';
import type { Stored } from '../model/claims/stored.js';
import type { ApiObject } from '../model/kinds.js';
import type { Seat } from '../plan/trial.js';
import type { Parts } from './parts.js';

/** Most volumes are bound sooner than this, and their pods are then spared a status write. */
const EXPLAIN_AFTER_MS = 2000;
const FENCE_AFTER_MS = 5000;

const desks = new WeakMap<Parts, ClaimDesk>();

/** Made on first use, so that a cluster with no claims has no listeners for them. */
export function deskOf(parts: Parts): ClaimDesk {
  if (!desks.has(parts)) desks.set(parts, new ClaimDesk(parts));
  return desks.get(parts)!;
}

/** Joins the commits that write claims to the stores, which may be written only within a round. */
export class ClaimDesk {
  readonly editor: Editor;
  readonly #parts: Parts;
  /** By a claim's key, a pod's UID or a node's name. A call too many does no harm. */
  readonly #watchers = new Groups<string, () => void>();

  constructor(parts: Parts) {
    const { api, clock, turns, cluster, planner } = (this.#parts = parts);
    this.editor = new Editor(api, clock, (kind, object) => turns.defer(() => this.#catalogOf(kind).learn(object)));
    const notify = (key: string): void => this.#watchers.get(key)?.forEach((watcher) => watcher());
    planner.judge.claims.volumeStore.onClaimChange = notify;
    cluster.pods.onChange.push((_, before) => before && notify(before.uid));
    cluster.onNodeChange.push((_, before) => before && notify(before.name));
  }

  isContested({ uid }: DeviceClaim): boolean {
    const { picks, inventory } = this.#parts.planner.judge.claims.deviceStore;
    return picks.get(uid)!.devices.some((id) => inventory.holdersOf(id) > 1 || !inventory.offers(id));
  }

  doubt(kind: EditedKind, claim: Stored, target: Stored): void {
    const { deviceStore, volumeStore } = this.#parts.planner.judge.claims;
    const { picks } = kind === 'resourceClaim' ? deviceStore : volumeStore;
    this.#parts.turns.defer(() => {
      picks.doubt(claim.uid, target);
      picks.saw(target.key, this.#catalogOf(kind).items.get(target.key));
      this.#fenceLater(kind, target);
    });
  }

  /** A write that never lands would stay in doubt for ever, so the version that it needs is done away with. */
  #fenceLater(kind: EditedKind, target: Stored): void {
    const { turns } = this.#parts;
    turns.later(FENCE_AFTER_MS, () => {
      const known = this.#catalogOf(kind).items.get(target.key);
      if (known?.uid !== target.uid || known.resourceVersion !== target.resourceVersion) return;
      turns.after(this.editor.edit(kind, known, fence(known.resourceVersion)), () => this.#fenceLater(kind, target));
    });
  }

  /** Resolves once the watch shows every claim bound, or with the reason why the wait is in vain. */
  volumesBound(
    seats: readonly Seat[],
    orders: readonly VolumeOrder[],
    stopping: AbortSignal,
  ): Promise<string | undefined> {
    const { cluster, planner, turns } = this.#parts;
    const pending = new Set(orders);
    const cancels: (() => void)[] = [];
    let ended = false;
    return new Promise((resolve) => {
      const end = (problem?: string): void => {
        ended = true;
        for (const cancel of cancels.splice(0)) cancel();
        resolve(problem);
      };
      const watch = (key: string, check: () => void): void => {
        if (ended) return;
        this.#watchers.file(key, check, 1);
        cancels.push(() => this.#watchers.file(key, check, -1));
        check();
      };
      const firstPending = (): string => `persistentvolumeclaim "${pending.values().next().value!.claim.name}"`;
      const timeoutMs = cluster.profileOf(seats[0]!.pod).volumeBindTimeoutMs;
      const stop = (): void => end('tutti is stopping');
      stopping.addEventListener('abort', stop);
      cancels.push(
        () => stopping.removeEventListener('abort', stop),
        turns.later(timeoutMs, () => end(`${firstPending()} was not bound within ${timeoutMs / 1000}s`)),
        turns.later(EXPLAIN_AFTER_MS, () => this.#explain(seats, `waiting for ${firstPending()} to be bound`)),
      );
      if (stopping.aborted) stop();

      // After the replies to the writes have been taken in.
      turns.defer(() => {
        for (const order of orders) {
          watch(order.claim.key, () => {
            const progress = progressOf(planner.judge.claims.volumeStore, order);
            if (typeof progress === 'string') end(progress);
            else if (progress && pending.delete(order) && pending.size === 0) end();
          });
        }
        for (const { pod, site } of seats) {
          watch(pod.uid, () => cluster.pods.get(pod.uid)?.terminating === false || end(`pod ${pod.name} was deleted`));
          watch(site.name, () => site.node ?? end(`node ${site.name} was deleted`));
        }
      });
    });
  }

  #explain(seats: readonly Seat[], message: string): void {
    for (const { pod } of seats) this.#parts.reporter.waiting(pod, { reason: 'WaitingForClaim', message });
  }

  #catalogOf(kind: EditedKind): { learn: (object: ApiObject) => void; items: ReadonlyMap<string, Stored> } {
    const { deviceStore, volumeStore } = this.#parts.planner.judge.claims;
    return { resourceClaim: deviceStore.claims, volume: volumeStore.volumes, volumeClaim: volumeStore.claims }[kind];
  }
}
