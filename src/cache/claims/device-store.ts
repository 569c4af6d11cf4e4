import { isDeepStrictEqual } from 'node:util';
import { type Allocation, type DeviceClaim, parseDeviceClaim } from '../../model/claims/device-claim.js';
import {
  type DeviceClass,
  parseDeviceClass,
  parseSlice,
  parseTaintRule,
  type Slice,
  type TaintRule,
} from '../../model/claims/devices.js';
import { plannedUid } from '../../model/claims/extended-claim.js';
import { type Features, NEWEST_FEATURES } from '../../model/features.js';
import { isFinished } from '../../model/pod.js';
import { type Fields, NONE } from '../../model/raw.js';
import type { Profile } from '../../model/settings.js';
import { MultiMap } from '../../util/multimap.js';
import type { Cache } from '../cache.js';
import type { Events } from '../events.js';
import type { Pods } from '../pods.js';
import { type Source, Store } from '../store.js';
import { ExtendedResources } from './extended.js';
import { Inventory } from './inventory.js';
import { Picks } from './picks.js';
import { WrittenStore } from './written-store.js';

export interface DevicePick extends Allocation {
  /** Spells it out as `status.allocation`. Most picks are rolled back, and never need that. */
  write(features: Features, now: number): Fields;
}

export const checksDevices = ({ filters }: Profile): boolean => filters.has('DynamicResources');

export function claimsChanged(events: Events, mayHelp: boolean): void {
  events.emit('claimState');
  if (mayHelp) events.emit('claim');
}

const pickKeyOf = ({ uid, servesPod }: DeviceClaim): string => (servesPod ? plannedUid(servesPod) : uid);

/** Device classes, slices and claims, and the allocations that are planned. */
export class DeviceStore {
  readonly inventory: Inventory;
  readonly picks = new Picks<DevicePick>(({ devices }, sign) => this.inventory.hold(devices, sign));
  readonly classes: Store<DeviceClass>;
  readonly slices: Store<Slice>;
  readonly taintRules: Store<TaintRule>;
  readonly claims: WrittenStore<DeviceClaim>;
  readonly extended: ExtendedResources;
  /** The allocated claims that only pods use, by the UID of each. */
  readonly byConsumer = new MultiMap<string, DeviceClaim>();
  /** The pods among those that have ended or gone. */
  readonly departed = new Set<string>();
  readonly sources: readonly Source[];
  /** Moves when the classes or slices change. */
  supplyVersion = 0;
  #features = NEWEST_FEATURES;
  readonly #supplyChanged: () => void;
  readonly #byNamespace = new Map<string | undefined, Map<string, DeviceClaim>>();

  readonly #pods: Pods;

  constructor(cache: Cache) {
    const { events } = cache;
    this.#pods = cache.pods;
    this.extended = new ExtendedResources(cache);
    events.on('pod', (after, before) => this.byConsumer.size > 0 && this.#review((after ?? before)!.uid));
    this.inventory = new Inventory(events);
    const changed = (mayHelp: boolean): void => claimsChanged(events, mayHelp);
    const availabilityChanged = (): void => changed(true);
    const supplyChanged = (): void => {
      this.supplyVersion++;
      changed(true);
    };
    this.#supplyChanged = supplyChanged;
    this.taintRules = new Store('deviceTaintRule', {
      parse: parseTaintRule,
      changed: (after, before) => isDeepStrictEqual(after, before) || this.setFeatures(this.#features),
      availabilityChanged,
    });
    this.classes = new Store('deviceClass', {
      parse: parseDeviceClass,
      changed: () => {
        this.extended.classesChanged();
        supplyChanged();
      },
      availabilityChanged,
    });
    this.slices = new Store('resourceSlice', {
      parse: parseSlice,
      changed: (after, before) => {
        this.inventory.setSlice(after, before);
        for (const slice of [before, after]) if (slice) this.extended.sliceChanged(slice);
        supplyChanged();
      },
      availabilityChanged,
    });
    this.claims = new WrittenStore('resourceClaim', {
      parse: parseDeviceClaim,
      changed: (after, before, key) => {
        this.#index(after, (after ?? before)!);
        if (before) this.#count(before, -1);
        if (after) this.#count(after, 1);
        events.emit('deviceClaim', key);
        changed(this.picks.saw(key, after) || !this.#onlyTakes(after, before));
      },
      availabilityChanged,
    });
    this.sources = [this.classes, this.slices, this.taintRules, this.claims];
  }

  setFeatures(features: Features): void {
    if (features !== this.#features) this.extended.classesChanged();
    this.#features = features;
    this.inventory.setRules([...this.taintRules.items.values()], features.wholePoolsOnly);
    this.#supplyChanged();
  }

  /** Unlike the store, this joins no strings, which was most of the cost of planning a pod. */
  claimNamed(namespace: string, name: string): DeviceClaim | undefined {
    return this.#byNamespace.get(namespace)?.get(name);
  }

  /** What the claim has, or is about to have. */
  allocationOf(claim: DeviceClaim): Allocation | undefined {
    return claim.allocation ?? this.picks.get(claim.uid);
  }

  #count(claim: DeviceClaim, sign: 1 | -1): void {
    const { allocation, pods, reservedFor, servesPod } = claim;
    if (servesPod) this.extended.claims.file(servesPod, claim, sign);
    if (!allocation) return;
    this.inventory.hold(allocation.devices, sign);
    this.picks.setShown(pickKeyOf(claim), sign > 0);
    for (const uid of pods.length === reservedFor.length ? pods : NONE) {
      this.byConsumer.file(uid, claim, sign);
      this.#review(uid);
    }
  }

  #review(uid: string): void {
    const pod = this.#pods.get(uid);
    if (this.byConsumer.get(uid) && (!pod || isFinished(pod))) this.departed.add(uid);
    else this.departed.delete(uid);
  }

  #index(claim: DeviceClaim | undefined, { namespace, name }: DeviceClaim): void {
    const byName = this.#byNamespace.get(namespace) ?? new Map<string, DeviceClaim>();
    if (claim) this.#byNamespace.set(namespace, byName.set(name, claim));
    else if (byName.delete(name) && byName.size === 0) this.#byNamespace.delete(namespace);
  }

  /** True of a commit's own writes, which are many and need wake nobody. */
  #onlyTakes(after: DeviceClaim | undefined, before: DeviceClaim | undefined): boolean {
    if (after?.servesPod && !before) return this.picks.get(pickKeyOf(after)) !== undefined;
    if (!after || after.uid !== before?.uid || after.deleting !== before.deleting) return false;
    if (before.reservedFor.some((uid) => !after.reservedFor.includes(uid))) return false;
    if (!before.allocation) return !after.allocation || this.picks.get(pickKeyOf(after)) !== undefined;
    return isDeepStrictEqual(before.allocation.devices, after.allocation?.devices);
  }
}
