import type { Cache } from '../../cache/cache.js';
import { checksDevices, claimsChanged } from '../../cache/claims/device-store.js';
import { checksVolumes } from '../../cache/claims/volume-store.js';
import type { NodeInfo } from '../../cache/nodes.js';
import type { ClaimPicker } from '../../cache/transaction.js';
import type { Pointer } from '../../engine/kernels.js';
import type { FitTerm } from '../../engine/score-request.js';
import type { DeviceClaim } from '../../model/claims/device-claim.js';
import type { VolumeClaim } from '../../model/claims/storage.js';
import { hasClaims } from '../../model/pod-claims.js';
import { NONE } from '../../model/raw.js';
import type { Pod, Status } from '../../model/types.js';
import type { CardPlugin } from '../plugins/cards.js';
import { CODE } from '../plugins/codes.js';
import type { NodeRules } from '../plugins/node-rules.js';
import type { Plugin, PreFilterState } from '../plugins/plugin.js';
import { DevicePlanner, type DeviceWants } from './device-planner.js';
import { NodeMemo } from './node-memo.js';
import type { Selection } from './selections.js';
import { Vacancies } from './vacancies.js';
import { VolumePlanner, type VolumeWants } from './volume-planner.js';
import { filterAll, isWait } from './wants.js';

/** Both sides of one pod's claims. It holds until a claim, or anything that claims depend on, changes. */
interface Reading {
  readonly key: string;
  readonly wait: Status | undefined;
  readonly volumes: VolumeWants | undefined;
  readonly devices: DeviceWants | undefined;
}

const refused = ({ uid }: Pod, wait: Status): Reading => ({ key: uid, wait, volumes: undefined, devices: undefined });

/** Makes volumes and devices part of a plan. */
export class ClaimPlanner implements ClaimPicker {
  readonly volumePlugin: Plugin = { preFilter: (pod) => (hasClaims(pod) ? this.#volumeState(pod) : undefined) };
  readonly devicePlugin: Plugin = { preFilter: (pod) => (hasClaims(pod) ? this.#deviceState(pod) : undefined) };
  readonly vacancies: Vacancies;
  readonly #cards: CardPlugin;
  readonly #cache: Cache;
  readonly #nodeRules: NodeRules;
  readonly #volumes: VolumePlanner;
  readonly #devices: DevicePlanner;
  readonly #memo: NodeMemo;
  readonly #readings = new Map<Pod, Reading>();
  /** What each pod was given, by its UID. */
  readonly #taken = new Map<
    string,
    { readonly reading: Reading; readonly claims: readonly DeviceClaim[]; committed: boolean }
  >();

  constructor(cache: Cache, nodeRules: NodeRules, cards: CardPlugin) {
    this.#cards = cards;
    this.#cache = cache;
    this.#nodeRules = nodeRules;
    this.#memo = new NodeMemo(cache);
    this.vacancies = new Vacancies(cache, this.#memo);
    this.#volumes = new VolumePlanner(cache, cache.volumes, cache.claimSharers.volumes.shared, this.#memo);
    this.#devices = new DevicePlanner(cache, cache.devices, cache.claimSharers.devices.shared, this.#memo);
    cache.events.on('pod', (after, before) => hasClaims(before ?? after!) && this.#forget());
    cache.events.on('node', (after, before) => (after?.served ?? before?.served) && this.#forget());
    cache.events.on('group', () => this.#forget());
    cache.events.on('claimState', () => this.#forget());
  }

  /** Call it when no column of free devices is in use. */
  startRound(): void {
    if (this.#devices.trim()) this.#forget();
  }

  /** Why no node will do, whatever room it has. */
  refusal(pod: Pod): Status | undefined {
    const { wait, devices } = this.#read(pod);
    const message = wait ? undefined : devices && this.#selectorFault(pod, devices);
    return message ? { reason: 'SchedulerError', message } : wait;
  }

  /** Equal for pods whose claims ask the same of a node. Empty if they ask nothing. */
  keyOf(pod: Pod): string {
    return hasClaims(pod) ? this.#read(pod).key : '';
  }

  /** Divides groups of alike pods by what their claims ask. */
  split(groups: Pod[][]): Pod[][] {
    if (!groups.some((group) => group.some(hasClaims))) return groups;
    return groups.flatMap((group) => {
      const byKey = new Map<string, Pod[]>();
      for (const pod of group) {
        const key = this.keyOf(pod);
        if (!byKey.get(key)?.push(pod)) byKey.set(key, [pod]);
      }
      return [...byKey.values()];
    });
  }

  /** Whether the node that the pod gets may decide what its twins can have on other nodes. */
  isEntangled(pod: Pod): boolean {
    if (!hasClaims(pod)) return false;
    const { volumes, devices } = this.#read(pod);
    return volumes?.entangled === true || devices?.entangled === true;
  }

  /** The devices that a node must have free. */
  fitTerms(pod: Pod): readonly FitTerm[] {
    this.#devices.selections.settle();
    const { devices } = this.#read(pod);
    return devices && !this.#devices.isContended(devices) ? devices.terms : NONE;
  }

  /** Whether a bound has ended a search for devices that the pod and other members could all have. */
  wasCutShort(pod: Pod): boolean {
    const devices = pod.deviceClaims.length > 0 ? this.#read(pod).devices : undefined;
    return devices !== undefined && this.#devices.cutShort.has(devices);
  }

  /** Puts first the groups with the fewest devices to choose from, so that others do not take those. */
  choosiestFirst(groups: Pod[][]): Pod[][] {
    const { local, shared } = this.#cache.devices.inventory;
    const sizes = new Map<Selection, number>();
    const sizeOf = (selection: Selection): number => {
      if (!sizes.has(selection))
        sizes.set(
          selection,
          [shared, ...local.values()].reduce((sum, nodeDevices) => sum + selection.in(nodeDevices).items.length, 0),
        );
      return sizes.get(selection)!;
    };
    const choice = ([pod]: Pod[]): number =>
      Math.min(Number.MAX_SAFE_INTEGER, ...(this.#read(pod!).devices?.demand?.selections.map(sizeOf) ?? []));
    return groups.toSorted((a, b) => choice(a) - choice(b));
  }

  /** Sets aside the pod's volumes and devices on this node, in a transaction. Returns false if they are not there. */
  take(pod: Pod, nodeInfo: NodeInfo): boolean {
    const reading = this.#read(pod);
    const { wait, volumes, devices } = reading;
    const claims = devices ? this.#devices.claimsOn(pod, devices.claims, nodeInfo) : NONE;
    this.#taken.set(pod.uid, { reading, claims, committed: false });
    if (wait || (volumes && !this.#volumes.take(pod, volumes, nodeInfo))) return false;
    return !devices || this.#devices.take(pod, claims, nodeInfo);
  }

  /** Takes them for a commit, and returns the claims that it must write to. */
  takeToCommit(
    pod: Pod,
    nodeInfo: NodeInfo,
  ): { volumes: readonly VolumeClaim[]; devices: readonly DeviceClaim[] } | undefined {
    const whole = this.take(pod, nodeInfo);
    const taken = this.#taken.get(pod.uid)!;
    taken.committed = true;
    // From now on the pod is tied to what it was given.
    this.#readings.delete(pod);
    return whole ? { volumes: taken.reading.volumes?.unbound ?? NONE, devices: taken.claims } : undefined;
  }

  /** Call it when a whole plan has been taken. Until then, one member's devices may change to make way for the next. */
  fixPicks(): void {
    this.#devices.loose.fix();
  }

  release(pod: Pod): void {
    const taken = this.#taken.get(pod.uid);
    if (!taken) return;
    this.#taken.delete(pod.uid);
    const { volumes, devices } = taken.reading;
    if (volumes) this.#volumes.release(pod, volumes);
    if (devices) this.#devices.release(pod, taken.claims);
    if (!taken.committed) return;
    const landed = this.#cache.ledger.podInfo(pod.uid) !== undefined;
    claimsChanged(this.#cache.events, !landed || (volumes?.unbound.length ?? 0) > 0);
  }

  allot(pod: Pod, nodeInfo: NodeInfo): Pod | undefined {
    return this.#cards.allot(pod, nodeInfo);
  }

  /** Whether a transaction or a commit counts on the claim, or it is being given back. */
  isBusy(claim: DeviceClaim): boolean {
    return this.#devices.isBusy(claim);
  }

  /** Keeps plans off a claim while its allocation is given back. */
  setReturning({ uid }: DeviceClaim, returning: boolean): void {
    if (returning) this.#devices.returning.add(uid);
    else this.#devices.returning.delete(uid);
    claimsChanged(this.#cache.events, !returning);
  }

  #forget(): void {
    if (this.#readings.size > 0) this.#readings.clear();
    this.#memo.clear();
  }

  #read(pod: Pod): Reading {
    const known = this.#readings.get(pod);
    if (known) return known;
    const reading = this.#readAfresh(pod);
    // What a transaction has set aside is soon undone, and must not be remembered.
    if (!this.#taken.has(pod.uid)) this.#readings.set(pod, reading);
    return reading;
  }

  #readAfresh(pod: Pod): Reading {
    const profile = this.#cache.profileOf(pod);

    const volumes = pod.volumes.length > 0 && checksVolumes(profile) ? this.#volumes.wantsOf(pod, profile) : undefined;
    if (volumes && isWait(volumes)) return refused(pod, volumes);
    const devices = pod.deviceClaims.length > 0 && checksDevices(profile) ? this.#devices.wantsOf(pod) : undefined;
    if (devices && isWait(devices)) return refused(pod, devices);
    const key = volumes?.key ? `${volumes.key} ${devices?.key}` : (devices?.key ?? '');
    return { key, wait: undefined, volumes, devices };
  }

  #volumeState(pod: Pod): PreFilterState | undefined {
    const { wait, volumes } = this.#read(pod);
    if (wait) return { exclude: (codes: Pointer) => filterAll(this.#cache, codes, CODE.claimNotReady) };
    return (
      volumes?.exclude && {
        exclude: volumes.exclude,
        score: this.#volumes.scoreFor(volumes, this.#cache.profileOf(pod)),
      }
    );
  }

  #deviceState(pod: Pod): PreFilterState | undefined {
    const { devices } = this.#read(pod);
    const state = devices && this.#devices.preFilter(pod, devices);
    const { engine, reservations } = this.#cache;
    if (!devices?.demand || reservations.deviceNodes.size === 0) return state;
    return {
      ...state,
      exclude(codes, arena): void {
        for (const { slot } of reservations.deviceNodes.keys()) engine.heap.u8[codes + slot] ||= CODE.devicesKept;
        state?.exclude?.(codes, arena);
      },
    };
  }

  /** A selector that fails stops the pod, unless the device is on a node that the pod could not use anyway. */
  #selectorFault(pod: Pod, { demand }: DeviceWants): string | undefined {
    const { nodes, engine } = this.#cache;
    this.#devices.selections.settle();
    for (const selection of demand?.selections ?? NONE) {
      const { fault } = selection.in(this.#cache.devices.inventory.shared);
      if (fault) return fault;
      if (selection.faults.size === 0) continue;
      const codes = this.#nodeRules.codes(pod.shape, this.#cache.profileOf(pod));
      const nodeInfo = nodes.ordered.find(
        ({ name, slot }) => engine.heap.u8[codes + slot] === 0 && selection.faults.has(name),
      );
      if (nodeInfo) return selection.faults.get(nodeInfo.name);
    }
    return undefined;
  }
}
