import type { Cache } from '../cache/cache.js';
import type { NodeInfo } from '../cache/nodes.js';
import { inOrderOfRight, Precedence } from '../cache/precedence.js';
import { isElastic } from '../cache/quota/queue-tree.js';
import { amountOf } from '../cache/quota/queue.js';
import { sharesOf } from '../cache/quota/shares.js';
import { hasLostClaim, type Reservation } from '../cache/reservations.js';
import { roomsOf, type Transaction } from '../cache/transaction.js';
import { lastStartOn } from '../model/node.js';
import { hasClaims } from '../model/pod-claims.js';
import { canEnd } from '../model/pod.js';
import { inUnits } from '../model/quantity.js';
import { compareUnits, type Unit } from '../model/unit.js';
import { type HoldPlan, HoldSearch, offersBetter, quotaBlockers } from '../plan/hold.js';
import { chargedFor } from '../plan/later-members.js';
import type { Planner } from '../plan/planner.js';
import type { Hint } from '../queue/hint.js';
import { type Changes, reservationFor } from './decision.js';
import { overstayersOf } from './overstays.js';

/** Holds leave nodes idle, so only the first unit of each queue and priority has one, and only this many in all. */
const MAX_NODE_HOLDS = 8;
/** Shares and priorities can make a ring of units that take room from each other's holds, which this many turns ends. */
const MAX_GRANTS = 4;
const NO_PLAN: HoldPlan = { placements: [], blockers: [] };
const UNTIL_POSSIBLE: Hint = { events: ['reservationEnded', 'lastingPodGone', 'node'] };

/** Keeps room, on nodes and under caps, for units that smaller work would otherwise starve. */
export class Holds {
  readonly #cache: Cache;
  readonly #planner: Planner;
  /** Units that would not fit however many pods ended, and those that would not fit beside the other reservations. */
  #tooLarge = new WeakSet<Unit>();
  #crowdedOut = new WeakSet<Unit>();
  /** What has changed since the last revision: nodes with freed room, and holds that may be in vain. */
  readonly #freed = new Set<NodeInfo>();
  readonly #doubted = new Set<string>();
  /** Holds that a revision could not renew. The owner's next attempt replaces or releases each. */
  readonly #lapsed = new WeakSet<Reservation>();
  /** How often each unit has been given a new hold since a pod last came or went. */
  readonly #grants = new Map<string, number>();
  /** How many charged pods can end. */
  #ending = 0;
  #sharesMoved = false;

  constructor(planner: Planner) {
    const { events, ledger, reservations, nodes } = (this.#cache = planner.cache);
    this.#planner = planner;
    ledger.listeners.push({ charged: ({ pod }, sign) => void (this.#ending += canEnd(pod) ? sign : 0) });
    for (const event of ['node', 'lastingPodGone', 'claim', 'topology', 'queueSpec'] as const)
      events.on(event, () => this.forget());
    events.on('reservationEnded', () => (this.#crowdedOut = new WeakSet()));

    const doubt = (holds: Iterable<Reservation> = []): void => {
      for (const { key, kind } of holds) if (kind === 'hold') this.#doubted.add(key);
    };
    const freed = (nodeInfo: NodeInfo): void => void (reservations.holds.size > 0 && this.#freed.add(nodeInfo));
    events.on('roomFreed', freed);
    events.on('claim', () => doubt([...reservations.holds].filter(({ owner }) => owner.members.some(hasClaims))));
    for (const event of ['queueSpec', 'limitPassed'] as const) events.on(event, () => doubt(reservations.holds));
    events.on('node', (after) => {
      if (after) freed(nodes.named(after.name)!);
      doubt(reservations.holds);
    });
    events.on('assignedPod', (pod, nodeInfo) => {
      if (this.#grants.size > 0) this.#grants.clear();
      doubt(reservations.byNode.get(nodeInfo));
      // Quota and spread depend on pods that are not on the held nodes.
      if (reservations.holds.size > 0 && (!canEnd(pod) || pod.shape.runMs !== undefined))
        doubt([...reservations.holds].filter((hold) => this.#dependsOnAll(hold)));
    });
    for (const event of ['assignedPod', 'fairShare'] as const) events.on(event, () => (this.#sharesMoved = true));
    events.on('reservation', (after) => {
      for (const nodeInfo of after?.rooms.keys() ?? [])
        doubt([...reservations.byNode.get(nodeInfo)!].filter((other) => other !== after));
    });
  }

  /** Drops what earlier searches found, because more may now be possible. */
  forget(): void {
    this.#tooLarge = new WeakSet();
    this.#crowdedOut = new WeakSet();
    this.#grants.clear();
  }

  /** Whether an attempt might give a hold to a unit that has none. It costs no search. */
  mayHave(unit: Unit, capped = false): boolean {
    const { reservations, clock } = this.#cache;
    if (this.#tooLarge.has(unit) || this.#crowdedOut.has(unit) || !this.#isEligible(unit)) return false;
    if ((this.#grants.get(unit.key) ?? 0) > MAX_GRANTS) return false;
    // A hold outlives the last pod that it waited for, whose devices may still be allocated.
    if (this.#ending === 0 && unit.kind !== 'admission' && !reservations.get(unit.key, 'hold')) return false;
    return this.hasVacancyFor(unit, capped) && (reservations.restingUntil.get(unit.key) ?? 0) <= clock.now();
  }

  /** Whether a hold is to be had at the unit's rank. */
  hasVacancyFor(unit: Unit, capped: boolean): boolean {
    const rival = this.#rivalOf(unit, capped);
    return !rival || compareUnits(unit, rival.owner) < 0;
  }

  /** For a unit that cannot start or evict. With no `reserve`, it is to have no hold. */
  async decide(tx: Transaction, unit: Unit): Promise<{ reserve?: Changes; retryOn?: Hint }> {
    const { reservations, clock } = this.#cache;
    if (!this.#isEligible(unit)) return {};
    const restingUntil = reservations.restingUntil.get(unit.key) ?? 0;
    if (restingUntil > clock.now()) return { retryOn: { events: [], at: restingUntil } };
    this.#view(tx, unit);
    const capped = this.#isCapped(unit);
    const before = reservations.get(unit.key, 'hold');
    const stands = before?.owner === unit && capped === (before.rooms.size === 0) && !this.#lapsed.has(before);
    if (stands && this.#closesAt(before) > clock.now()) return { reserve: [], retryOn: this.#hintFor(before) };
    const hold = this.mayHave(unit, capped) ? await this.#plan(unit, capped) : undefined;
    if (!hold) return { retryOn: UNTIL_POSSIBLE };
    if (!before) this.#grants.set(unit.key, (this.#grants.get(unit.key) ?? 0) + 1);
    const rival = this.#rivalOf(unit, capped);
    return {
      reserve: rival
        ? [
            [rival.key, undefined],
            [unit.key, hold],
          ]
        : [[unit.key, hold]],
      // Overstayers are evicted for a hold that stands, so its owner needs another turn.
      retryOn: overstayersOf(this.#cache, hold).length > 0 ? { events: [], at: clock.now() } : this.#hintFor(hold),
    };
  }

  /**
   * Moves each hold to the best room that there now is, in order of right. Apply each change before taking the next.
   * A key is yielded for an owner whose hold needs a whole attempt.
   */
  async *revise(tx: Transaction): AsyncGenerator<Changes | string> {
    const { pods } = this.#cache;
    const later = new Set(inOrderOfRight(this.#cache));
    for (const before of later) {
      later.delete(before);
      const { key, owner, rooms } = before;
      const freed = [...this.#freed];
      const isHelped = rooms.size > 0 && freed.some(this.#planner.framework.suits(owner.members[0]!));
      if (!this.#doubted.has(key) && !isHelped) continue;
      if (owner.kind !== 'admission' && !owner.members.every(({ uid }) => pods.isWaiting(uid))) continue;
      this.#view(tx, owner, later);
      if (!this.#doubted.has(key) && !offersBetter(this.#planner, before, freed)) continue;
      const capped = this.#isCapped(owner);
      const hold = capped === (rooms.size === 0) ? await this.#plan(owner, capped, freed) : undefined;
      if (!hold) this.#lapsed.add(before);
      yield hold ? [[key, hold]] : key;
    }
    // A move affects only the holds after it, so that two holds cannot chase each other for ever.
    this.#freed.clear();
    this.#doubted.clear();
  }

  /** Whether `revise` has room to catch, before another unit takes it. */
  get isBehind(): boolean {
    return this.#freed.size > 0;
  }

  /** Call it between rounds. Returns whether some hold may be in vain. */
  review(): boolean {
    // An owner that now borrows may lose its right to another's hold, and the two would then keep each other out.
    for (const hold of this.#sharesMoved ? this.#cache.reservations.holds : []) {
      const { key, owner, shares } = hold;
      if (shares.size > 0 && hasLostClaim(hold, sharesOf(this.#cache, owner, chargedFor(owner))))
        this.#doubted.add(key);
    }
    this.#sharesMoved = false;
    return this.#doubted.size > 0;
  }

  /** The room and quota that the holds keep and no pod is using: cores for cpu, whole units for the rest. */
  idle(): Map<string, number> {
    const { reservations, ledger, quotas } = this.#cache;
    const idle = new Map<string, number>();
    const count = (name: string, amount: number): void =>
      void idle.set(name, (idle.get(name) ?? 0) + inUnits(name, Math.max(0, amount)));
    const holds = [...reservations.holds];
    for (const nodeInfo of new Set(holds.flatMap(({ rooms }) => [...rooms.keys()]))) {
      const rooms = holds.flatMap(({ rooms }) => (nodeInfo.node && rooms.get(nodeInfo)) ?? []);
      for (const name of new Set(rooms.flatMap((room) => [...room.keys()]))) {
        const held = rooms.reduce((sum, room) => sum + Number(amountOf(room, name)), 0);
        count(name, Math.min(held, ledger.account(name).unusedAt(nodeInfo.slot)));
      }
    }
    for (const { owner, rooms } of holds) {
      const [limit] = rooms.size === 0 ? quotas.excess(chargedFor(owner), (queue, name) => queue.load(name)) : [];
      if (limit) count(limit.resource, Number(limit.wanted - limit.short));
    }
    return idle;
  }

  /** When a held node's maintenance will be too near for the owner to start there. */
  #closesAt({ placements }: Reservation): number {
    let closesAt = Infinity;
    for (const { pod, nodeInfo } of this.#cache.nodes.dueForMaintenance.size > 0 ? placements : [])
      if (nodeInfo.node) closesAt = Math.min(closesAt, lastStartOn(nodeInfo.node, pod.shape) + 1);
    return closesAt;
  }

  #hintFor(hold: Reservation): Hint | undefined {
    const at = this.#closesAt(hold);
    return at > this.#cache.clock.now() && at < Infinity ? { events: [], at } : undefined;
  }

  /** The unit's view, and every nomination too: a hold never lies over room for which victims have been evicted. */
  #view(tx: Transaction, unit: Unit, ignored?: ReadonlySet<Reservation>): void {
    const { reservations } = this.#cache;
    const precedence = new Precedence(this.#cache, unit);
    const isKept = (other: Reservation): boolean =>
      other.key !== unit.key && !ignored?.has(other) && (other.kind === 'nomination' || !precedence.hasRightTo(other));
    tx.flush();
    reservations.withhold([...reservations.all()].filter(isKept));
  }

  /** While its queue holds the unit up, the hold keeps quota and no nodes. With `freed`, it tries the cheap way first. */
  async #plan(unit: Unit, capped: boolean, freed?: readonly NodeInfo[]): Promise<Reservation | undefined> {
    const cache = this.#cache;
    const { reservations, quotas, clock } = cache;
    const before = reservations.get(unit.key, 'hold');
    const pods = chargedFor(unit);
    if (!quotas.mayEverPass(pods, unit.kind === 'admission')) return void this.#crowdedOut.add(unit);

    let plan: HoldPlan | undefined = NO_PLAN;
    if (unit.kind !== 'admission') {
      // Whom the nodes are held for does not matter until the queue lets the unit through.
      if (capped) reservations.withhold([...reservations.withheld].filter(({ kind }) => kind !== 'hold'));
      const search = new HoldSearch(this.#planner, unit, new Set(before?.rooms.keys()));
      plan = freed && !capped ? search.improve(freed) : undefined;
      // Something has taken a held node for longer, so any other may now be better.
      const wasReadyAt = before?.waitsFor.size === 0 ? 0 : (before?.startsAt ?? Infinity);
      if (plan && cache.timeLimits.allGoneBy(plan.blockers) > wasReadyAt) plan = undefined;
      if (!plan && !search.mayEverFit()) return void this.#tooLarge.add(unit);
      plan ??= await search.run();
      if (!plan) return void this.#crowdedOut.add(unit);
    }
    const { placements, blockers } = capped
      ? { placements: [], blockers: quotaBlockers(this.#planner, pods) ?? [] }
      : plan;
    const startsAt =
      blockers.length > 0 && cache.timeLimits.limited.size > 0 ? cache.timeLimits.allGoneBy(blockers) : Infinity;
    const oldest = unit.members.reduce((earliest, { createdAt }) => Math.min(earliest, createdAt), Infinity);
    return reservationFor(cache, unit, pods, {
      kind: 'hold',
      rooms: roomsOf(placements),
      placements,
      waitsFor: new Set(blockers.flatMap(({ uid, membership }) => (membership ? [uid, membership.gang] : uid))),
      startsAt: startsAt < Infinity ? startsAt : undefined,
      agedAt: oldest + unit.profile.holdAfterMs,
      expiresAt: before?.expiresAt ?? clock.now() + unit.profile.holdMaxAgeMs,
    });
  }

  /** A lone pod in no queue gets none, so that it goes exactly where kube-scheduler would send it. */
  #isEligible({ kind, profile, queue, members }: Unit): boolean {
    return profile.holdMaxAgeMs > 0 && (kind !== 'lone' || members[0]!.queue !== undefined || isElastic(queue));
  }

  #isCapped(unit: Unit): boolean {
    return unit.kind === 'admission' || this.#cache.quotas.excess(chargedFor(unit)).length > 0;
  }

  #dependsOnAll({ owner, rooms }: Reservation): boolean {
    return rooms.size === 0 || this.#planner.framework.isConstrained(owner.members[0]!);
  }

  /** The hold whose place the unit would have to take, if there is none free. */
  #rivalOf(unit: Unit, capped: boolean): Reservation | undefined {
    let last: Reservation | undefined;
    let onNodes = 0;
    for (const hold of this.#cache.reservations.holds) {
      const { owner, rooms } = hold;
      if (owner.key === unit.key) continue;
      if (owner.queue === unit.queue && owner.priority === unit.priority) {
        // Units that can use none of the same nodes do not compete, whatever their ranks.
        const sameNodes = owner.members[0]!.shape.nodeRulesKey === unit.members[0]!.shape.nodeRulesKey;
        const apart =
          !capped &&
          !sameNodes &&
          rooms.size > 0 &&
          ![...rooms.keys()].some(this.#planner.framework.suits(unit.members[0]!));
        if (!apart) return hold;
      }
      if (rooms.size === 0) continue;
      onNodes++;
      if (!last || compareUnits(owner, last.owner) > 0) last = hold;
    }
    return capped || onNodes < MAX_NODE_HOLDS ? undefined : last;
  }
}
