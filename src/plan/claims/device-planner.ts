import type { Cache } from '../../cache/cache.js';
import type { DeviceStore } from '../../cache/claims/device-store.js';
import { groupClaimFor, groupHolding } from '../../cache/claims/group-claims.js';
import type { NodeInfo } from '../../cache/nodes.js';
import type { Arena } from '../../engine/arena.js';
import type { Pointer } from '../../engine/kernels.js';
import { type FitTerm, KEY_SCALE, NORMALIZE } from '../../engine/score-request.js';
import { type DeviceClaim, MAX_CONSUMERS } from '../../model/claims/device-claim.js';
import { EXTENDED_ENTRY, plannedClaim, plannedUid } from '../../model/claims/extended-claim.js';
import { NONE } from '../../model/raw.js';
import type { Pod, Status } from '../../model/types.js';
import { MultiMap } from '../../util/multimap.js';
import { CODE } from '../plugins/codes.js';
import { filterTerms } from '../plugins/node-selector.js';
import type { PreFilterState } from '../plugins/plugin.js';
import { codeOf, DeviceDemand } from './device-demand.js';
import { PlannedAllocation } from './device-pick.js';
import { LoosePicks } from './loose-picks.js';
import type { NodeMemo } from './node-memo.js';
import { Selections } from './selections.js';
import { filterAll, waitForClaim, waitForKinds, type Wants } from './wants.js';

/** Beyond these, what was worked out is dropped at the start of the next round. */
const MAX_SELECTIONS = 256;
const MAX_DEMANDS = 1024;

export interface DeviceWants extends Wants {
  readonly claims: readonly DeviceClaim[];
  /** For the claims that have no allocation. */
  readonly demand: DeviceDemand | undefined;
  readonly terms: readonly FitTerm[];
}

/** A node's filter code, and the key under which it may be remembered. */
type Judge = [key: string | undefined, codeOn: (nodeInfo: NodeInfo) => number];

const waitFor = (claimName: string, state: string): Status => waitForClaim(`resourceclaim "${claimName}" ${state}`);
const isOpen = ({ allocation }: DeviceClaim): boolean => !allocation;

/** The DynamicResources plugin: which nodes can serve a pod's claims, and with which devices. */
export class DevicePlanner {
  readonly selections: Selections;
  readonly loose: LoosePicks;
  /** Those for which a bound has ended the search on some node. */
  readonly cutShort = new WeakSet<DeviceWants>();
  /** The UIDs of claims whose allocation is being given back, which no plan may count on. */
  readonly returning = new Set<string>();
  readonly #cache: Cache;
  readonly #store: DeviceStore;
  readonly #shared: ReadonlySet<string>;
  readonly #memo: NodeMemo;
  readonly #demands = new Map<string, DeviceDemand>();
  /** The pods that are planned, by the UID of their claim. */
  readonly #consumers = new MultiMap<string, string>();
  #supplyVersion = 0;

  constructor(cache: Cache, store: DeviceStore, shared: ReadonlySet<string>, memo: NodeMemo) {
    this.#memo = memo;
    this.#cache = cache;
    this.#store = store;
    this.#shared = shared;
    this.selections = new Selections(cache, store.inventory);
    this.loose = new LoosePicks(store, memo);
  }

  /** Returns whether it dropped anything. */
  trim(): boolean {
    const { size } = this.selections;
    if (size === 0) return false;
    if (
      size <= MAX_SELECTIONS &&
      this.#demands.size <= MAX_DEMANDS &&
      this.#store.claims.items.size + this.#store.extended.servedCount > 0
    ) {
      this.selections.settle();
      return false;
    }
    this.selections.clear();
    this.#demands.clear();
    return true;
  }

  wantsOf(pod: Pod): DeviceWants | Status {
    const store = this.#store;
    const claims = this.#claimsOf(pod);
    if (!Array.isArray(claims)) return claims;
    const open = claims.every(isOpen) ? claims : claims.filter(isOpen);
    const isExtended = pod.deviceClaims.includes(EXTENDED_ENTRY);
    const unread = (open.length > 0 || isExtended) && waitForKinds(store.classes, store.slices, store.taintRules);
    if (unread) return unread;
    const demand = this.#demandOf(open);
    if (demand?.problem) return demand.problem;

    const isOwn = this.#isOwn;
    const exclude = (codes: Pointer): void => this.#exclude(pod, claims, codes);
    if (isExtended) {
      const planned = plannedClaim(pod, store.extended.classesFor(pod));
      const everywhere = this.#demandOf([...open, planned])!;
      const key = `${claims.flatMap((claim) => ((claim.allocation ?? !isOwn(claim)) ? claim.uid : [])).join()} ${everywhere.key}`;
      const entangled = everywhere.spansNodes || !open.every(isOwn);
      return everywhere.problem ?? { key, entangled, exclude, claims, demand: everywhere, terms: NONE };
    }
    if (demand && open.length === claims.length && open.every(isOwn)) {
      const { key, terms, spansNodes, isCounted } = demand;
      return { key, entangled: spansNodes, exclude: isCounted ? undefined : exclude, claims, demand, terms };
    }
    const own = this.#demandOf(open.filter(isOwn));
    const others = claims.filter((claim) => claim.allocation ?? !isOwn(claim));
    return {
      key: `${others.map(({ uid }) => uid).join()} ${own?.key}`,
      entangled: others.some(isOpen) || demand?.spansNodes === true,
      exclude,
      claims,
      demand,
      terms: own?.terms ?? NONE,
    };
  }

  /** Whether other members' devices may have to move, so that a count of the free ones says too little. */
  isContended({ demand }: DeviceWants): boolean {
    return demand !== undefined && this.loose.contendWith(demand);
  }

  preFilter(pod: Pod, wants: DeviceWants): PreFilterState | undefined {
    const weight = this.#cache.features.subrequestScore ? this.#cache.profileOf(pod).weights.DynamicResources : 0;
    const score: PreFilterState['score'] =
      weight && wants.demand?.hasChoices
        ? (keys, feasible, arena) => this.#scoreChoices(wants, weight, keys, feasible, arena)
        : undefined;
    if (!this.isContended(wants)) return (wants.exclude ?? score) && { exclude: wants.exclude, score };
    return {
      exclude: (codes) => {
        const { heap, count } = this.#cache.engine;
        this.#exclude(pod, wants.claims, codes);
        if (heap.u8.subarray(codes, codes + count).includes(CODE.deviceSearch)) this.cutShort.add(wants);
      },
      score: (keys, feasible, arena) => {
        score?.(keys, feasible, arena);
        this.#putOffMoves(wants, keys);
      },
    };
  }

  /** The pod's claims, with the one for its extended resources if devices serve any of them on this node. */
  claimsOn(pod: Pod, claims: readonly DeviceClaim[], { node }: NodeInfo): readonly DeviceClaim[] {
    const classes =
      node?.served && pod.deviceClaims.includes(EXTENDED_ENTRY)
        ? this.#store.extended.classesFor(pod, node.served)
        : NONE;
    return classes.length > 0 ? [...claims, plannedClaim(pod, classes)] : claims;
  }

  /** Returns false, having taken nothing, if the devices are not there. */
  take(pod: Pod, claims: readonly DeviceClaim[], nodeInfo: NodeInfo): boolean {
    const { picks, classes } = this.#store;
    const open = this.#unpicked(claims);
    const demand = this.#demandOf(open);
    let grants = demand?.allocate(nodeInfo) ?? NONE;
    if (grants === 'impossible') grants = this.loose.makeWay(pod.uid, demand!, claims, nodeInfo);
    if (typeof grants === 'string') return false;
    for (const claim of claims) {
      this.#consumers.file(claim.uid, pod.uid, 1);
      if (claim.allocation) continue;
      const index = open.indexOf(claim);
      const own = grants.filter((grant) => grant.claim === index);
      picks.take(
        claim.uid,
        pod.uid,
        picks.get(claim.uid) ?? new PlannedAllocation(claim.spec, own, classes.items, nodeInfo.name),
      );
      if (index >= 0) this.loose.add(claim, open.length === 1 ? demand! : this.#demandOf([claim])!, nodeInfo);
      this.loose.join(claim.uid, pod.uid, nodeInfo);
    }
    return true;
  }

  release(pod: Pod, claims: readonly DeviceClaim[]): void {
    for (const { uid } of claims) {
      this.#consumers.file(uid, pod.uid, -1);
      this.#store.picks.release(uid, pod.uid);
      this.loose.leave(uid, pod.uid);
    }
    this.loose.moveBack(pod.uid);
  }

  isBusy(claim: DeviceClaim): boolean {
    return this.returning.has(claim.uid) || this.#consumers.get(claim.uid) !== undefined;
  }

  readonly #isOwn = ({ key, uid, isGroups }: DeviceClaim): boolean =>
    !isGroups && !this.#shared.has(key) && !this.#store.picks.get(uid);

  #unpicked(claims: readonly DeviceClaim[]): DeviceClaim[] {
    return claims.filter((claim) => !this.#store.allocationOf(claim));
  }

  /** Prefers the nodes that give an earlier entry of each `firstAvailable`. */
  #scoreChoices({ claims }: DeviceWants, weight: number, keys: Pointer, feasible: Pointer, arena: Arena): void {
    const { engine, nodes } = this.#cache;
    const demand = this.#demandOf(this.#unpicked(claims));
    if (!demand) return;
    const raw = arena.filled(engine.count * 8);
    const { u8, f64 } = engine.heap;
    for (const nodeInfo of nodes.ordered)
      if (u8[feasible + nodeInfo.slot] === 0) f64[(raw >> 3) + nodeInfo.slot] = demand.scoreOn(nodeInfo);
    engine.kernels.normalize(keys, engine.count, raw, feasible, NORMALIZE.ofMax, weight);
  }

  /** A node where others must move comes last, since that may cost them their first choice of subrequest. */
  #putOffMoves({ claims }: DeviceWants, keys: Pointer): void {
    const { engine, nodes } = this.#cache;
    const demand = this.#demandOf(this.#unpicked(claims));
    if (!demand) return;
    const { f64 } = engine.heap;
    for (const nodeInfo of this.loose.spanNodes(demand) ? nodes.ordered : this.loose.nodes()) {
      const at = (keys >> 3) + nodeInfo.slot;
      if (f64[at]! >= 0 && demand.codeOn(nodeInfo) !== 0) f64[at] = f64[at]! % KEY_SCALE;
    }
  }

  #claimsOf(pod: Pod): DeviceClaim[] | Status {
    const { claims: store } = this.#store;
    if (store.unknown) return waitForKinds(store)!;
    const claims: DeviceClaim[] = [];
    const [leftover] = this.#store.extended.claims.get(pod.uid) ?? NONE;
    if (leftover && !this.#store.picks.get(plannedUid(pod.uid)))
      return waitFor(leftover.name, 'is left from an earlier try, and must go first');
    for (const entry of pod.deviceClaims) {
      if (entry === EXTENDED_ENTRY) continue;
      const ofGroup = groupClaimFor(this.#cache, pod, entry);
      const { name, claimName, template } = ofGroup?.entry ?? entry;
      if (claimName === undefined)
        return waitForClaim(`waiting for the resourceclaim controller to create the resourceclaim for "${name}"`);
      const claim = this.#store.claimNamed(pod.namespace, claimName);

      if (!claim) return waitFor(claimName, 'not found');
      if (claim.deleting) return waitFor(claimName, 'is being deleted');
      if (template !== undefined && claim.owner !== (ofGroup?.group ?? pod).uid)
        return waitFor(claimName, `was not created for this ${ofGroup ? 'PodGroup' : 'pod (pod is not owner)'}`);
      if (this.returning.has(claim.uid)) return waitFor(claimName, 'is giving back its devices');
      if (claim.reservedFor.length >= MAX_CONSUMERS && !claim.reservedFor.includes((ofGroup?.group ?? pod).uid))
        return waitFor(claimName, `is in use by ${MAX_CONSUMERS} pods, the most that can share one`);
      if (!claim.allocation && claim.spec.problem)
        return { reason: 'Invalid', message: `resourceclaim "${claimName}": ${claim.spec.problem}` };
      if (!claims.includes(claim)) claims.push(claim);
    }
    return claims;
  }

  #demandOf(claims: readonly DeviceClaim[]): DeviceDemand | undefined {
    if (claims.length === 0) return undefined;
    const store = this.#store;
    if (this.#supplyVersion !== store.supplyVersion) this.#demands.clear();
    this.#supplyVersion = store.supplyVersion;
    const key = claims.length === 1 ? claims[0]!.spec.key : claims.map(({ spec }) => spec.key).join();
    let demand = this.#demands.get(key);
    if (demand) return demand;
    demand = new DeviceDemand(
      key,
      claims.map(({ spec }) => spec),
      store,
      this.selections,
    );
    this.#demands.set(key, demand);
    return demand;
  }

  #exclude(pod: Pod, claims: readonly DeviceClaim[], codes: Pointer): void {
    const open: DeviceClaim[] = [];
    for (const claim of claims) {
      const allocation = this.#store.allocationOf(claim);
      if (allocation) filterTerms(this.#cache, codes, allocation.reach, CODE.claimElsewhere);
      else open.push(claim);
      const consumers = new Set([...claim.reservedFor, ...(this.#consumers.get(claim.uid) ?? []), pod.uid]);
      if (consumers.size > MAX_CONSUMERS && !groupHolding(this.#cache, pod, claim))
        filterAll(this.#cache, codes, CODE.claimFull);
    }
    if (!pod.deviceClaims.includes(EXTENDED_ENTRY)) {
      const demand = this.#demandOf(open);
      return demand && this.#memo.filter(codes, ...this.#judge(demand, claims));
    }
    // Nodes that serve the same resources with devices make the same demand.
    const judges = new Map<string | undefined, Judge[1] | undefined>();
    const widest = this.#demandOf([...open, plannedClaim(pod, this.#store.extended.classesFor(pod))])!;
    const [key] = this.#judge(widest, claims);
    const isPicked = this.#store.picks.get(plannedUid(pod.uid)) !== undefined;
    this.#memo.filter(codes, key && !isPicked ? `extended ${key}` : undefined, (nodeInfo) => {
      const served = nodeInfo.node?.served?.join();
      if (!judges.has(served)) {
        const demand = this.#demandOf(this.#unpicked(this.claimsOn(pod, open, nodeInfo)));
        judges.set(served, demand && this.#judge(demand, claims)[1]);
      }
      return judges.get(served)?.(nodeInfo) ?? 0;
    });
  }

  #judge(demand: DeviceDemand, claims: readonly DeviceClaim[]): Judge {
    if (demand.problem) return [undefined, () => CODE.devices];
    const { loose } = this;
    const rivalsOn = loose.contendWith(demand) ? loose.rivalsOf(demand) : undefined;
    const spansNodes = rivalsOn ? loose.spanNodes(demand) : demand.spansNodes;
    const codeOn = (nodeInfo: NodeInfo): number => {
      const code = demand.codeOn(nodeInfo);
      const rivals = code === CODE.devices ? rivalsOn?.(nodeInfo) : undefined;
      return rivals ? codeOf(loose.deal(demand, claims, nodeInfo, rivals)) : code;
    };
    return [spansNodes ? undefined : demand.key, codeOn];
  }
}
