import type { Cache } from '../cache/cache.js';
import { attachmentWatch, progressOf } from '../cache/claims/binding-progress.js';
import { isOverdrawn } from '../cache/claims/device-state.js';
import type { Placement } from '../cache/transaction.js';
import type { Api } from '../kube/api.js';
import type { DeviceClaim } from '../model/claims/device-claim.js';
import type { VolumeOrder } from '../model/claims/orders.js';
import type { Stored } from '../model/claims/stored.js';
import type { ApiObject } from '../model/kinds.js';
import { MultiMap } from '../util/multimap.js';
import { type EditedKind, Editor } from './commit/claims/editor.js';
import { fence } from './commit/claims/steps.js';
import type { Effects } from './effects.js';

/** Most volumes are bound sooner than this, and their pods are then spared a status write. */
const EXPLAIN_AFTER_MS = 2000;
const FENCE_AFTER_MS = 5000;
const DEVICE_TIMEOUT_MS = 600_000;

/** Claims that a bind waits for. */
interface Wait {
  readonly kind: 'persistentvolumeclaim' | 'resourceclaim';
  readonly goal: 'bound' | 'ready';
  /** For each, true once it is there, or why it never will be. */
  readonly progress: Map<Stored, () => boolean | string>;
  readonly timeoutMs: number;
  /** False if it waits only for the watch. */
  readonly isSlow: boolean;
}

/** Joins the commits that write claims to the stores, which may be written only within a round. */
export class ClaimBinder {
  readonly api: Api;
  readonly editor: Editor;
  readonly #effects: Effects;
  readonly #cache: Cache;
  /** By a claim's key, a pod's UID or a node's name. A call too many does no harm. */
  readonly #watchers = new MultiMap<string, () => void>();

  constructor(effects: Effects, cache: Cache) {
    const { api, clock, loop } = effects;
    this.api = api;
    this.#effects = effects;
    this.#cache = cache;
    this.editor = new Editor(api, clock, (kind, object) => loop.defer(() => this.#storeOf(kind).learn(object)));
    const notify = (key: string): void => this.#watchers.get(key)?.forEach((watcher) => watcher());
    cache.events.on('volumeClaim', notify);
    cache.events.on('deviceClaim', notify);
    cache.events.on('pod', (_, before) => before && notify(before.uid));
    cache.events.on('node', (_, before) => before && notify(before.name));
  }

  isContested({ uid }: DeviceClaim): boolean {
    const { picks, inventory } = this.#cache.devices;
    return picks.get(uid)!.devices.some(({ id }) => !inventory.get(id)?.device || isOverdrawn(inventory.get(id)!));
  }

  doubt(kind: EditedKind, claim: Stored, target: Stored): void {
    const { devices: deviceStore, volumes: volumeStore } = this.#cache;
    const { picks } = kind === 'resourceClaim' ? deviceStore : volumeStore;
    this.#effects.loop.defer(() => {
      picks.doubt(claim.uid, target);
      picks.saw(target.key, this.#storeOf(kind).items.get(target.key));
      this.#fenceLater(kind, target);
    });
  }

  /** A write that never lands would stay in doubt for ever, so the version that it needs is done away with. */
  #fenceLater(kind: EditedKind, target: Stored): void {
    const { loop } = this.#effects;
    loop.later(FENCE_AFTER_MS, () => {
      const known = this.#storeOf(kind).items.get(target.key);
      if (known?.uid !== target.uid || known.resourceVersion !== target.resourceVersion) return;
      loop.after(this.editor.edit(kind, known, fence(known.resourceVersion)), () => this.#fenceLater(kind, target));
    });
  }

  /** Resolves once the watch shows every claim bound, or with the reason why the wait is in vain. */
  volumesBound(
    placements: readonly Placement[],
    orders: readonly VolumeOrder[],
    stopping: AbortSignal,
  ): Promise<string | undefined> {
    const cache = this.#cache;
    const progress: Wait['progress'] = new Map(
      orders.map((order) => [order.claim, () => progressOf(cache.volumes, order)]),
    );
    const timeoutMs = cache.profileOf(placements[0]!.pod).volumeBindTimeoutMs;
    return this.#until(
      placements,
      { kind: 'persistentvolumeclaim', goal: 'bound', progress, timeoutMs, isSlow: true },
      stopping,
    );
  }

  devicesAttached(
    placements: readonly Placement[],
    claims: readonly DeviceClaim[],
    isSlow: boolean,
    stopping: AbortSignal,
  ): Promise<string | undefined> {
    const cache = this.#cache;
    const progress: Wait['progress'] = new Map(claims.map((claim) => [claim, attachmentWatch(cache.devices, claim)]));
    const timeoutMs = cache.profileOf(placements[0]!.pod).deviceBindTimeoutMs ?? DEVICE_TIMEOUT_MS;
    return this.#until(placements, { kind: 'resourceclaim', goal: 'ready', progress, timeoutMs, isSlow }, stopping);
  }

  #until(
    placements: readonly Placement[],
    { kind, goal, progress: pending, timeoutMs, isSlow }: Wait,
    stopping: AbortSignal,
  ): Promise<string | undefined> {
    const { loop } = this.#effects;
    const cache = this.#cache;
    const cancels: (() => void)[] = [];
    // Autoscalers, and a successor, learn from this where the pods are about to go.
    const expect = (there: boolean): void => {
      for (const { pod, nodeInfo } of isSlow && cache.features.expectedNode ? placements : [])
        if (cache.pods.get(pod.uid)) this.#effects.reporter.nominate(pod, there ? nodeInfo.name : undefined);
    };
    expect(true);
    let ended = false;
    return new Promise((resolve) => {
      const end = (problem?: string): void => {
        ended = true;
        for (const cancel of cancels.splice(0)) cancel();
        if (problem) expect(false);
        resolve(problem);
      };
      const watch = (key: string, check: () => void): void => {
        if (ended) return;
        this.#watchers.file(key, check, 1);
        cancels.push(() => this.#watchers.file(key, check, -1));
        check();
      };
      const firstPending = (): string => `${kind} "${pending.keys().next().value!.name}"`;
      const stop = (): void => end('tutti is stopping');
      stopping.addEventListener('abort', stop);
      cancels.push(
        () => stopping.removeEventListener('abort', stop),
        loop.later(timeoutMs, () => end(`${firstPending()} was not ${goal} within ${timeoutMs / 1000}s`)),
        loop.later(EXPLAIN_AFTER_MS, () => this.#explain(placements, `waiting for ${firstPending()} to be ${goal}`)),
      );
      if (stopping.aborted) stop();

      // After the replies to the writes have been taken in.
      loop.defer(() => {
        for (const [claim, check] of pending) {
          watch(claim.key, () => {
            const progress = check();
            if (typeof progress === 'string') end(progress);
            else if (progress && pending.delete(claim) && pending.size === 0) end();
          });
        }
        for (const { pod, nodeInfo } of placements) {
          watch(pod.uid, () => cache.pods.get(pod.uid)?.terminating === false || end(`pod ${pod.name} was deleted`));
          watch(nodeInfo.name, () => nodeInfo.node ?? end(`node ${nodeInfo.name} was deleted`));
        }
      });
    });
  }

  #explain(placements: readonly Placement[], message: string): void {
    for (const { pod } of placements) this.#effects.reporter.waiting(pod, { reason: 'WaitingForClaim', message });
  }

  #storeOf(kind: EditedKind): { learn: (object: ApiObject) => void; items: ReadonlyMap<string, Stored> } {
    const { devices: deviceStore, volumes: volumeStore } = this.#cache;
    return { resourceClaim: deviceStore.claims, volume: volumeStore.volumes, volumeClaim: volumeStore.claims }[kind];
  }
}
