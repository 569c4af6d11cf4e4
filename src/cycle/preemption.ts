import type { Cache } from '../cache/cache.js';
import { addTo } from '../cache/quota/queue.js';
import type { Reservation } from '../cache/reservations.js';
import { type Placement, roomsOf } from '../cache/transaction.js';
import { overdueAt } from '../model/pod.js';
import { NONE } from '../model/raw.js';
import type { Status } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { chargedFor } from '../plan/later-members.js';
import type { Planner, Start } from '../plan/planner.js';
import { PreemptionMessages } from '../plan/preemption/message.js';
import { mayPreempt } from '../plan/preemption/policy.js';
import { type Miss, Preemptor } from '../plan/preemption/preemptor.js';
import type { Hint } from '../queue/hint.js';
import type { Gauge } from './gauge.js';
import { type Changes, type Eviction, reservationFor } from './decision.js';
import { clearOverstayers } from './overstays.js';

interface Unhelped {
  readonly status: Status;
  readonly retryOn?: Hint;
}

interface Nominated extends Required<Unhelped> {
  readonly victims: readonly Eviction[];
  readonly placements: readonly Placement[];
  readonly reserve: Changes;
}

/** A failed search that looked closely at more nodes than this is not repeated at every attempt. */
const COSTLY_NODES = 256;
const SEARCH_AGAIN_MS = 1000;
/** How often a nominee checks that its victims really are leaving, for as long as the watch does not show it. */
const CONFIRM_MS = 30_000;
/** How long a nomination that was found on a pod is honoured if no attempt verifies it. */
const RESTORED_MS = 60_000;

/** No one reclaims until the queues have gone unedited for this long, since one `kubectl apply` edits them one by one. */
const QUEUES_QUIET_MS = 2000;
const QUEUES_PATIENCE_MS = 3000;

/** The PostFilter step: chooses victims for a unit that would then fit, and nominates it for their room. */
export class Preemption {
  readonly #cache: Cache;
  readonly #planner: Planner;
  readonly #preemptor: Preemptor;
  readonly #messages: PreemptionMessages;
  /** When each unit first put off a reclaim for queues to settle. */
  readonly #putOffAt = new WeakMap<Unit, number>();
  #costlyMisses = new WeakMap<Unit, { readonly miss: Miss; readonly until: number }>();

  constructor(planner: Planner) {
    this.#cache = planner.cache;
    this.#planner = planner;
    this.#preemptor = new Preemptor(planner);
    this.#messages = new PreemptionMessages(planner);
  }

  /** Drops what earlier searches found, for a what-if on other terms. */
  forget(): void {
    this.#costlyMisses = new WeakMap();
  }

  /** For a unit that may evict. `shortfall` is room that evictions would have to make. It costs no search. */
  mayHelp(unit: Unit, shortfall: Gauge | undefined, byDomain: boolean): boolean {
    return this.#preemptor.mayHelp(unit, shortfall, byDomain);
  }

  canFreeQuota(unit: Unit): boolean {
    return this.#isAllowed(unit) && this.#preemptor.canFreeQuota(unit);
  }

  /** The nominated placements that are still of use, with the unit's own versions of its pods. */
  nominatedFor(unit: Unit): readonly Placement[] | undefined {
    const nomination = this.#cache.reservations.get(unit.key, 'nomination');
    if (!nomination) return undefined;
    const nodeInfoOf = new Map(nomination.placements.map(({ pod, nodeInfo }) => [pod.uid, nodeInfo]));
    return unit.members.flatMap((pod) => {
      const nodeInfo = nodeInfoOf.get(pod.uid);
      return nodeInfo?.node ? { pod, nodeInfo } : [];
    });
  }

  /** The unit's nomination, if nothing remains to be done but to wait for pods that are leaving. */
  pending(unit: Unit): Reservation | undefined {
    const { reservations, ledger, pods } = this.#cache;
    const nomination = reservations.get(unit.key, 'nomination');
    const left = nomination?.owner === unit ? [...nomination.waitsFor].filter((uid) => ledger.podInfo(uid)) : NONE;
    return left.length > 0 && left.every((uid) => pods.isGoing(uid)) ? nomination : undefined;
  }

  /** Whether a unit that cannot be planned keeps its nomination. After a failover, its group may not be read yet. */
  outlasts(unit: Unit, { reason }: Status): boolean {
    const isRestored = this.#cache.reservations.get(unit.key, 'nomination')?.expiresAt !== undefined;
    return (
      (isRestored && reason === 'SchedulerError') || (reason !== 'WaitingForQueue' && this.pending(unit) !== undefined)
    );
  }

  /** After a failover, restores a nomination at the unit's own priority. The unit's next attempt verifies it. */
  restore(unit: Unit): Changes {
    const cache = this.#cache;
    if (unit.blocked && unit.blocked.reason !== 'SchedulerError') return NONE;
    const placements = (unit.blocked ? unit.pods : unit.members).flatMap((pod) => {
      const nodeInfo = pod.nominatedNodeName ? cache.nodes.named(pod.nominatedNodeName) : undefined;
      return nodeInfo?.node ? { pod, nodeInfo } : [];
    });
    if (placements.length === 0 || !this.#isAllowed(unit)) return NONE;
    if (cache.quotas.problem(unit.members)?.reason === 'WaitingForQueue') return NONE;
    const [rooms, expiresAt] = [roomsOf(placements), cache.clock.now() + RESTORED_MS];
    const pods = placements.map(({ pod }) => pod);
    return [[unit.key, reservationFor(cache, unit, pods, { kind: 'nomination', rooms, placements, expiresAt })]];
  }

  /** For a unit that does not fit under the present view. */
  async attempt(unit: Unit, status: Status): Promise<Nominated | Unhelped> {
    const { clock, gangs, nodes, reservations } = this.#cache;
    const pending = this.pending(unit);
    if (pending) return this.#nominated(pending, status, NONE, NONE);
    const hold = reservations.get(unit.key, 'hold');
    const cleared = hold && (await clearOverstayers(this.#planner, unit, hold));
    if (cleared) {
      const victims = cleared.victims.map((victim) => ({ ...victim, ground: 'overstay' }) as const);
      const nomination = this.#nominate(unit, victims, cleared.start);
      return this.#nominated(nomination, status, victims, [[unit.key, nomination]]);
    }
    if (!(unit.profile.preemption || unit.profile.reclaim) || nodes.ordered.length === 0) return { status };
    if (!mayPreempt(this.#cache, unit)) return { status: this.#explain(unit, status) };
    // Surplus members evict no one while their gang's minimum is being bound, since that may yet fail.
    if (unit.kind === 'surplus' && gangs.of(unit.members[0]!)?.committing)
      return { status, retryOn: { events: ['commitEnded'] } };

    const costly = this.#costlyMisses.get(unit);
    const isRecent = costly !== undefined && costly.until > clock.now();
    const outcome = isRecent ? costly.miss : await this.#preemptor.plan(unit, this.nominatedFor(unit));
    if (outcome.result === 'found') {
      const at = outcome.victims.some(({ ground }) => ground === 'reclaim') ? this.#settlesAt(unit) : undefined;
      if (at !== undefined) return { status, retryOn: { events: [], at } };
      const nomination = this.#nominate(unit, outcome.victims, outcome.start);
      return this.#nominated(nomination, status, outcome.victims, [[unit.key, nomination]]);
    }
    this.#putOffAt.delete(unit);
    const { hopeful, transient, ripensAt, examined } = outcome;
    const soon = clock.now() + SEARCH_AGAIN_MS;
    if (!isRecent && examined.size > COSTLY_NODES) this.#costlyMisses.set(unit, { miss: outcome, until: soon });
    const at = transient || isRecent ? soon : ripensAt < Infinity ? ripensAt : undefined;
    return {
      status: this.#explain(unit, status, examined),
      retryOn: { events: hopeful ? ['roomFreed', 'node', 'fairShare'] : [], evicts: hopeful, at },
    };
  }

  /** Undefined if the unit need wait no longer for edits to queues. */
  #settlesAt(unit: Unit): number | undefined {
    const now = this.#cache.clock.now();
    const since = this.#putOffAt.get(unit) ?? now;
    const at = Math.min(this.#cache.quotas.editedAt + QUEUES_QUIET_MS, since + QUEUES_PATIENCE_MS);
    if (at <= now) return void this.#putOffAt.delete(unit);
    this.#putOffAt.set(unit, since);
    return at;
  }

  #nominate(unit: Unit, victims: readonly Eviction[], { placements, spare }: Start): Reservation {
    const { pods } = this.#cache;
    const rooms = roomsOf(placements);
    for (const [nodeInfo, room] of [...spare.values()].flatMap((more) => [...more])) {
      if (!rooms.has(nodeInfo)) rooms.set(nodeInfo, new Map());
      addTo(rooms.get(nodeInfo)!, room);
    }
    const near = [...rooms.keys()]
      .flatMap(({ podInfos }) => podInfos.map(({ pod }) => pod.uid))
      .filter((uid) => pods.isGoing(uid));
    // With no victim and no pod leaving its nodes, the unit waits for quota that pods elsewhere will free.
    const leaving = near.length + victims.length > 0 ? near : [...pods.leaving].filter((uid) => pods.isGoing(uid));
    const waitsFor = new Set([...leaving, ...victims.map(({ pod }) => pod.uid)]);
    return reservationFor(this.#cache, unit, chargedFor(unit), { kind: 'nomination', rooms, placements, waitsFor });
  }

  #nominated(
    { owner, placements, waitsFor }: Reservation,
    status: Status,
    victims: readonly Eviction[],
    reserve: Changes,
  ): Nominated {
    const { pods, clock } = this.#cache;
    const note = ' Room is held for it while other pods leave.';
    // A lone pod's message is kube-scheduler's, and its nominatedNodeName says the rest.
    const plain = owner.kind === 'lone' && status.reason === 'Unschedulable';
    const message = plain ? status.message : status.message.replace(/\.?$/, `.${note}`);
    let at = Infinity;
    for (const uid of waitsFor) {
      const pod = pods.get(uid);
      if (pod) at = Math.min(at, pod.terminating ? overdueAt(pod) : clock.now() + CONFIRM_MS);
    }
    const retryOn: Hint = { events: ['roomFreed'], at: at > clock.now() && at < Infinity ? at : undefined };
    return { victims, placements, reserve, retryOn, status: { ...status, message, cause: `${status.reason}${note}` } };
  }

  /** Adds kube-scheduler's words for why preemption does not help a lone pod. */
  #explain(unit: Unit, status: Status, examined?: Miss['examined']): Status {
    if (unit.kind !== 'lone' || !unit.profile.preemption || status.reason !== 'Unschedulable') return status;
    const message = status.message + this.#messages.tailFor(unit.members[0]!, examined);
    return { ...status, message, cause: status.cause ?? status.message };
  }

  #isAllowed(unit: Unit): boolean {
    return (unit.profile.preemption || unit.profile.reclaim) && mayPreempt(this.#cache, unit);
  }
}
