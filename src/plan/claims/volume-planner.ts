import { Mounts } from '../../cache/claims/mounts.js';
import type { VolumeStore } from '../../cache/claims/volume-store.js';
import type { Cache } from '../../cache/cache.js';
import type { NodeInfo } from '../../cache/nodes.js';
import { KEY_SCALE } from '../../engine/score-request.js';
import type { PreFilterState } from '../plugins/plugin.js';
import { storageScore } from './storage-score.js';
import type { Pointer } from '../../engine/kernels.js';
import { type Volume, type VolumeClaim, ZONE_LABELS } from '../../model/claims/storage.js';
import { keyOf } from '../../model/intern.js';
import type { Profile } from '../../model/settings.js';
import type { NodeTerm, Pod, Requirement, Status } from '../../model/types.js';
import { filterTerms } from '../plugins/node-selector.js';
import { CODE } from '../plugins/codes.js';
import { attachablesOf, exceedsLimit } from './attach-limits.js';
import type { NodeMemo } from './node-memo.js';
import { chooseVolumes, earmarkedFor } from './volume-choice.js';
import { filterAll, isWait, waitForClaim, waitForKinds, type Wants } from './wants.js';

export interface VolumeWants extends Wants {
  /** Smallest first, as kube-scheduler matches them. */
  readonly unbound: readonly VolumeClaim[];
}

/** One thing that a pod's volumes ask of a node. */
interface Check {
  readonly key: string;
  readonly entangled?: boolean;
  readonly exclude: (codes: Pointer) => void;
}

/** A node with no zone or region label at all passes, and a newer label stands in for a missing older one. */
function zoneTerms(zone: Requirement): NodeTerm[] {
  const missing = (key: string): Requirement => ({ key, operator: 'DoesNotExist', values: [] });
  const renamed = [missing(zone.key), { ...zone, key: ZONE_LABELS.get(zone.key)! }];
  return [[zone], renamed, [...ZONE_LABELS.keys()].map(missing)].map((labels) => ({ labels, fields: [] }));
}

/** The four volume plugins: which nodes can mount a pod's volumes, and which volumes its claims are to get. */
export class VolumePlanner {
  readonly #cache: Cache;
  readonly #store: VolumeStore;
  readonly #shared: ReadonlySet<string>;
  readonly #memo: NodeMemo;
  readonly #mounts = new Mounts();

  constructor(cache: Cache, store: VolumeStore, shared: ReadonlySet<string>, memo: NodeMemo) {
    this.#memo = memo;
    cache.events.on('volumePicked', (reach) => memo.forgetWithin(reach));
    this.#cache = cache;
    this.#store = store;
    this.#shared = shared;
    cache.ledger.listeners.push(this.#mounts);
  }

  wantsOf(pod: Pod, { filters }: Profile): VolumeWants | Status {
    const store = this.#store;
    const claims = this.#claimsOf(pod);
    if (isWait(claims)) return claims;
    const binds = filters.has('VolumeBinding');
    const unbound = claims.filter(({ bound }) => binds && !bound).sort((a, b) => Number(a.size - b.size));
    const bound: Volume[] = [];
    for (const { name, volumeName = '' } of claims.filter((claim) => claim.bound)) {
      const volume = store.volumes.items.get(volumeName);
      if (volume) bound.push(volume);
      else if (binds || filters.has('VolumeZone'))
        return waitForClaim(`persistentvolumeclaim "${name}" bound to non-existent persistentvolume "${volumeName}"`);
    }
    for (const claim of unbound) {
      const wait = this.#cannotBind(claim);
      if (wait) return wait;
    }
    const limits = filters.has('NodeVolumeLimits') ? this.#limits(pod, claims) : [];
    if (isWait(limits)) return limits;

    const checks = [
      ...(filters.has('VolumeRestrictions') ? this.#restrictions(pod, claims) : []),
      ...(filters.has('NodeVolumeLimits') ? this.#installed(pod) : []),
      ...limits,
      ...(binds ? bound.flatMap(({ reach }) => (reach ? this.#terms(reach, CODE.volumeAffinity) : [])) : []),
      ...(unbound.length > 0 ? [this.#binding(unbound)] : []),
      ...(filters.has('VolumeZone') ? bound : []).flatMap(({ zones }) =>
        zones.map((zone) => this.#terms(zoneTerms(zone), CODE.volumeZone)),
      ),
    ];
    return {
      key: checks.map(({ key }) => key).join(),
      entangled: checks.some(({ entangled }) => entangled),
      exclude: checks.length > 0 ? (codes) => checks.forEach(({ exclude }) => exclude(codes)) : undefined,
      unbound,
    };
  }

  /** Returns false, having taken nothing, if the volumes are not there. */
  take(pod: Pod, { unbound }: VolumeWants, nodeInfo: NodeInfo): boolean {
    const picks = chooseVolumes(this.#store, unbound, nodeInfo.node!);
    if (typeof picks === 'number') return false;
    unbound.forEach(({ uid }, index) => this.#store.picks.take(uid, pod.uid, picks[index]!));
    return true;
  }

  /** VolumeBinding's score, by how full the volumes or the storage that the claims would get then are. */
  scoreFor({ unbound }: VolumeWants, { weights, storageShape }: Profile): PreFilterState['score'] {
    const { engine, nodes, features } = this.#cache;
    const weight = weights.VolumeBinding;
    if (unbound.length === 0 || !weight || !features.storageScore) return undefined;
    return (keys, feasible) => {
      const { u8, f64 } = engine.heap;
      for (const { slot, node } of nodes.ordered) {
        const picks = u8[feasible + slot] === 0 ? chooseVolumes(this.#store, unbound, node!) : 0;
        if (typeof picks !== 'number')
          f64[(keys >> 3) + slot]! += storageScore(unbound, picks, storageShape) * weight * KEY_SCALE;
      }
    };
  }

  release(pod: Pod, { unbound }: VolumeWants): void {
    for (const { uid } of unbound) this.#store.picks.release(uid, pod.uid);
  }

  #claimsOf(pod: Pod): VolumeClaim[] | Status {
    const store = this.#store;
    const claims: VolumeClaim[] = [];
    for (const mount of pod.volumes) {
      if (mount.type !== 'claim') continue;
      const unread = waitForKinds(store.claims, store.volumes);
      if (unread) return unread;
      const claim = store.claims.items.get(`${pod.namespace}/${mount.claimName}`);
      const subject = `persistentvolumeclaim "${mount.claimName}"`;
      if (!claim && mount.ephemeral)
        return waitForClaim(`waiting for ephemeral volume controller to create the ${subject}`);
      if (!claim) return waitForClaim(`${subject} not found`);
      if (claim.lost) return waitForClaim(`${subject} bound to non-existent persistentvolume "${claim.volumeName}"`);
      if (claim.deleting) return waitForClaim(`${subject} is being deleted`);
      if (mount.ephemeral && claim.owner !== pod.uid)
        return waitForClaim(`${subject} was not created for this pod (pod is not owner)`);
      if (!claims.includes(claim)) claims.push(claim);
    }
    return claims;
  }

  #cannotBind({ name, className, volumeName }: VolumeClaim): Status | undefined {
    const { classes, drivers, capacities } = this.#store;
    if (className !== '' && classes.unknown) return waitForKinds(classes);
    const storageClass = classes.items.get(className);
    if (!storageClass?.waitsForPod || volumeName !== undefined) {
      const note = className !== '' && !storageClass ? `, whose storageclass "${className}" does not exist` : '';
      return waitForClaim(`pod has unbound immediate PersistentVolumeClaims: "${name}"${note}`);
    }
    if (storageClass.driver === undefined) return undefined;
    return waitForKinds(drivers, ...(drivers.items.get(storageClass.driver)?.tracksCapacity ? [capacities] : []));
  }

  #isShared({ key }: VolumeClaim): boolean {
    return this.#shared.has(key);
  }

  #terms(terms: readonly NodeTerm[], code: number): Check {
    return { key: JSON.stringify(terms), exclude: (codes) => filterTerms(this.#cache, codes, terms, code) };
  }

  #restrictions(pod: Pod, claims: readonly VolumeClaim[]): Check[] {
    const { engine } = this.#cache;
    const { ofDisk, ofClaim } = this.#mounts;
    const disks = pod.volumes
      .filter((mount) => mount.type === 'disk')
      .map(({ id, shareable }) => ({
        key: `${id} ${shareable}`,
        exclude(codes: Pointer): void {
          for (const { pod: other, nodeInfo } of ofDisk.get(id) ?? []) {
            const clashes = other.volumes.some(
              (its) => its.type === 'disk' && its.id === id && !(shareable && its.shareable),
            );
            if (clashes) engine.heap.u8[codes + nodeInfo.slot] ||= CODE.disk;
          }
        },
      }));
    const sole = claims
      .filter(({ accessModes }) => accessModes.includes('ReadWriteOncePod'))
      .map(({ key }) => ({
        key,
        exclude: (codes: Pointer): void => {
          if (ofClaim.has(key)) filterAll(this.#cache, codes, CODE.claimInUse);
        },
      }));
    return [...disks, ...sole];
  }

  #installed(pod: Pod): Check[] {
    const { drivers, attachLimits } = this.#store;
    const names = new Set(attachablesOf(this.#store, pod).map(({ driver }) => driver));
    return [...names]
      .filter((name) => drivers.items.get(name)?.mustBeInstalled)
      .map((driver) => {
        const key = `installed ${driver}`;
        const codeOn = ({ name }: NodeInfo): number => (attachLimits.items.get(name)?.has(driver) ? 0 : CODE.noDriver);
        return { key, exclude: (codes) => this.#memo.filter(codes, key, codeOn) };
      });
  }

  #limits(pod: Pod, claims: readonly VolumeClaim[]): Check[] | Status {
    const store = this.#store;
    const attachables = attachablesOf(store, pod);
    if (attachables.length > 0 && (store.attachLimits.unknown ?? store.drivers.unknown))
      return waitForKinds(store.attachLimits, store.drivers)!;
    const wanted = attachables.filter(({ driver }) => store.limitedDrivers.has(driver));
    if (wanted.length === 0) return [];
    const unread = waitForKinds(store.attachments, store.claims, store.volumes, store.classes);
    if (unread) return unread;
    // A volume that is, or may come to be, on a node already costs nothing there. Any other is as good as the next.
    const anonymous =
      claims.length === pod.volumes.length &&
      claims.every(
        (one) =>
          !this.#isShared(one) && !this.#mounts.ofClaim.has(one.key) && !store.attached.has(one.volumeName ?? ''),
      );
    const codeOn = (nodeInfo: NodeInfo): number =>
      exceedsLimit(store, this.#mounts, wanted, nodeInfo) ? CODE.volumeLimit : 0;
    const key = wanted.map(({ driver, id }) => (anonymous ? driver : `${driver} ${id}`)).join();
    return [
      {
        key,
        entangled: claims.some((one) => this.#isShared(one) && !one.bound),
        exclude: (codes) => this.#memo.filter(codes, `limits ${key}`, codeOn),
      },
    ];
  }

  #binding(unbound: readonly VolumeClaim[]): Check {
    const store = this.#store;
    const isTied = (claim: VolumeClaim): boolean =>
      this.#isShared(claim) || Boolean(claim.selectedNode ?? store.picks.get(claim.uid) ?? earmarkedFor(store, claim));
    const describe = (claim: VolumeClaim): unknown => {
      const { uid, className, size, volumeMode, accessModes, attributesClass, selector } = claim;
      return isTied(claim) ? uid : [className, size, volumeMode, accessModes, attributesClass, selector];
    };
    const codeOn = ({ node }: NodeInfo): number => {
      const picks = chooseVolumes(store, unbound, node!);
      return typeof picks === 'number' ? picks : 0;
    };
    const key = keyOf(unbound.map(describe));
    const memoKey = unbound.some(isTied) ? undefined : `volumes ${key}`;
    return {
      key,
      entangled: unbound.some((claim) => this.#isShared(claim)),
      exclude: (codes) => this.#memo.filter(codes, memoKey, codeOn),
    };
  }
}
