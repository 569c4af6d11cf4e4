import type { DeviceState } from '../../cache/claims/device-state.js';
import type { DevicePick, DeviceStore } from '../../cache/claims/device-store.js';
import type { NodeInfo } from '../../cache/nodes.js';
import type { DeviceClaim } from '../../model/claims/device-claim.js';
import { MultiMap, tally } from '../../util/multimap.js';
import { allocate, type Outcome } from './allocator.js';
import type { DeviceDemand } from './device-demand.js';
import { PlannedAllocation } from './device-pick.js';
import type { NodeMemo } from './node-memo.js';

/** In devices looked at, for one node, or for all of them together where devices span nodes. */
const EFFORT = 50_000;

interface Loose {
  readonly claim: DeviceClaim;
  /** Of this claim alone. */
  readonly demand: DeviceDemand;
  /** By the UID of each pod that counts on it. Its devices must reach them all. */
  readonly nodes: Map<string, NodeInfo>;
  /** Where it was first taken. */
  readonly leaf: NodeInfo;
}

/** Picks that could make way for another member's claims, and the effort that is left for trying. */
interface Rivals {
  readonly picks: readonly Loose[];
  readonly held: ReadonlySet<string>;
  readonly budget: { left: number };
}

const isPinned = ({ spec }: DeviceClaim): boolean =>
  spec.requests.some((options) => options.some(({ count, adminAccess }) => count === 'all' || adminAccess));

/**
 * The devices that members have in the plan being tried. Each member takes the first that suit it, so these are dealt
 * out again when that leaves a later member without.
 */
export class LoosePicks {
  readonly #store: DeviceStore;
  readonly #memo: NodeMemo;
  readonly #byClaim = new Map<string, Loose>();
  readonly #byNode = new MultiMap<NodeInfo, Loose>();
  readonly #demands = new Map<DeviceDemand, number>();
  /** By a pod's UID, what each claim had before it made way for that pod. */
  readonly #moves = new Map<string, ReadonlyMap<string, DevicePick>>();

  constructor(store: DeviceStore, memo: NodeMemo) {
    this.#store = store;
    this.#memo = memo;
  }

  /** Call it when the claim is first given devices. */
  add(claim: DeviceClaim, demand: DeviceDemand, leaf: NodeInfo): void {
    if (isPinned(claim) || !demand.selections.every(({ isPlain }) => isPlain)) return;
    const loose: Loose = { claim, demand, nodes: new Map(), leaf };
    this.#byClaim.set(claim.uid, loose);
    this.#count(loose, 1);
  }

  join(claimUid: string, podUid: string, nodeInfo: NodeInfo): void {
    this.#byClaim.get(claimUid)?.nodes.set(podUid, nodeInfo);
  }

  leave(claimUid: string, podUid: string): void {
    const loose = this.#byClaim.get(claimUid);
    if (!loose?.nodes.delete(podUid) || loose.nodes.size > 0) return;
    this.#byClaim.delete(claimUid);
    this.#count(loose, -1);
  }

  /** A commit takes its placements afresh, so a transaction that is undone must leave no trace in the picks that remain. */
  moveBack(podUid: string): void {
    const before = this.#moves.get(podUid);
    if (!before) return;
    this.#moves.delete(podUid);
    for (const [uid, pick] of before) if (this.#byClaim.has(uid)) this.#store.picks.replace(uid, pick);
  }

  /** From now on every pick keeps its devices. */
  fix(): void {
    for (const loose of this.#byClaim.values()) {
      this.#count(loose, -1);
      this.#memo.forget(loose.leaf.slot);
    }
    this.#byClaim.clear();
    if (this.#moves.size > 0) this.#moves.clear();
  }

  /** The nodes that have any. */
  nodes(): Iterable<NodeInfo> {
    return this.#byNode.keys();
  }

  /** Whether the choice of their devices may decide if the demand can be met. */
  contendWith(demand: DeviceDemand): boolean {
    for (const other of this.#demands.keys()) if (demand.contendsWith(other)) return true;
    return false;
  }

  /** Whether what one node can offer the demand may depend on the picks on others. */
  spanNodes(demand: DeviceDemand): boolean {
    return demand.spansNodes || [...this.#demands.keys()].some(({ spansNodes }) => spansNodes);
  }

  /** For each node, what may give way there. It holds until a pick changes. */
  rivalsOf(demand: DeviceDemand): (nodeInfo: NodeInfo) => Rivals | undefined {
    if (!this.spanNodes(demand)) return (nodeInfo) => this.#rivals([...(this.#byNode.get(nodeInfo) ?? [])]);
    const everywhere = this.#rivals([...this.#byClaim.values()]);
    return () => everywhere;
  }

  /** Allocates the demand and the rivals together, and changes nothing. `claims` are all those of the pod. */
  deal(
    demand: DeviceDemand,
    claims: readonly DeviceClaim[],
    nodeInfo: NodeInfo,
    { picks, held, budget }: Rivals,
  ): Outcome {
    const { specs } = demand;
    const isFree = ({ id, holders }: DeviceState): boolean => holders === (held.has(id) ? 1 : 0);
    const alone = allocate(specs, (option) => demand.offered(option, nodeInfo), isFree);
    if (typeof alone === 'string') return alone;
    if (budget.left < 0) return 'cut-short';
    return allocate(
      [...picks.map(({ claim }) => claim.spec), ...specs],
      (option, index) => {
        const rival = picks[index];
        if (!rival) return demand.offered(option, nodeInfo);
        const nodes = new Set(rival.nodes.values());
        if (claims.includes(rival.claim)) nodes.add(nodeInfo);
        return [...nodes]
          .map((one) => rival.demand.offered(option, one))
          .reduce((common, items) => common.filter((item) => items.includes(item)));
      },
      isFree,
      budget,
    );
  }

  /** Moves the rivals to other devices, and returns the grants for the demand. If that fails, nothing has moved. */
  makeWay(podUid: string, demand: DeviceDemand, claims: readonly DeviceClaim[], nodeInfo: NodeInfo): Outcome {
    const rivals = this.rivalsOf(demand)(nodeInfo);
    const grants = rivals ? this.deal(demand, claims, nodeInfo, rivals) : 'impossible';
    if (typeof grants === 'string') return grants;
    const { picks } = rivals!;
    this.#moves.set(podUid, new Map(picks.map(({ claim: { uid } }) => [uid, this.#store.picks.get(uid)!])));
    picks.forEach(({ claim: { uid, spec } }, index) => {
      const own = grants.filter(({ claim }) => claim === index);
      this.#store.picks.replace(
        uid,
        new PlannedAllocation(spec, own, this.#store.classes.items, picks[index]!.leaf.name),
      );
    });
    return grants
      .filter(({ claim }) => claim >= picks.length)
      .map((grant) => ({ ...grant, claim: grant.claim - picks.length }));
  }

  /** Undefined if none has anything to change to, since the same devices would then stay free however they were dealt. */
  #rivals(picks: readonly Loose[]): Rivals | undefined {
    const canMove = ({ demand, leaf }: Loose): boolean =>
      demand.specs[0]!.requests.some(
        (options) => options.length > 1 || demand.offered(options[0]!, leaf).some(({ holders }) => holders === 0),
      );
    if (!picks.some(canMove)) return undefined;
    const held = new Set(picks.flatMap(({ claim }) => this.#store.picks.get(claim.uid)!.devices.map(({ id }) => id)));
    return { picks, held, budget: { left: EFFORT } };
  }

  #count(loose: Loose, sign: 1 | -1): void {
    this.#byNode.file(loose.leaf, loose, sign);
    tally(this.#demands, loose.demand, sign);
  }
}
