import type { Gang } from '../cache/gang.js';
import type { Pod, Status } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { type Preemption, Preemptor } from '../plan/preemption/preemptor.js';
import { mayPreempt } from '../plan/preemption/policy.js';
import { FilterCache } from '../plan/preemption/filter-cache.js';
import type { Victim } from '../plan/preemption/victims.js';
import type { Placement } from '../plan/trial.js';
import { linkedWith } from '../queue/links.js';
import type { Wake } from '../queue/scheduling-queue.js';
import { markDeleting } from './mark-deleting.js';
import type { Keeper, Word } from '../loop/keeper.js';
import { Nominations } from '../loop/nominations.js';
import type { Parts } from '../loop/parts.js';

type Miss = Extract<Preemption, { result: 'none' }>;

const PREEMPTED = 'PreemptionByScheduler';
/** A failed search that looked closely at more nodes than this is not repeated at every wake-up. */
const COSTLY_NODES = 256;
const SEARCH_AGAIN_MS = 1000;
/** How often a nominee checks that its victims really are leaving, for as long as the watch does not show it. */
const CONFIRM_MS = 30_000;
/** How long a nomination found at start-up is honoured for a unit whose group or queue cannot be read. */
const UNREAD_PATIENCE_MS = 60_000;

/** Evicts pods for units that would then fit, and holds the room until they bind. */
export class Evictions implements Keeper {
  readonly #parts: Parts;
  readonly #preemptor: Preemptor;
  readonly #nominations: Nominations;
  readonly #codes: FilterCache;
  readonly #costlyMisses = new WeakMap<Unit, { readonly miss: Miss; readonly until: number }>();
  /** Gangs that an earlier leader marked as victims, until their group has been read. */
  readonly #marked = new Set<Gang>();
  #patientUntil = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#preemptor = new Preemptor(parts.planner);
    this.#nominations = new Nominations(parts);
    this.#codes = new FilterCache(parts.planner);
  }

  /** A pod's `nominatedNodeName` wins it no more than its unit's own rank would, and only until that unit's turn. */
  takeOver(): void {
    const { cache, line, clock, loop } = this.#parts;
    const held: string[] = [];
    for (const unit of line.units()) {
      if (unit.blocked && unit.blocked.reason !== 'SchedulerError') continue;
      const placements = (unit.blocked ? unit.pods : unit.members).flatMap((pod) => {
        const nodeInfo = pod.nominatedNodeName ? cache.nodes.named(pod.nominatedNodeName) : undefined;
        return nodeInfo?.node ? { pod, nodeInfo } : [];
      });
      if (placements.length === 0 || !this.#isEnabled(unit) || !mayPreempt(cache, unit)) continue;
      if (cache.quotas.problem(unit.members)?.reason === 'WaitingForQueue') continue;
      this.#nominations.hold(unit, placements);
      held.push(unit.key);
    }
    this.#patientUntil = clock.now() + UNREAD_PATIENCE_MS;
    if (held.length > 0) loop.later(UNREAD_PATIENCE_MS, () => held.forEach((key) => cache.signals.raise(key)));
    for (const gang of cache.gangs.all()) if (gang.ours && markedMembers(gang).length > 0) this.#marked.add(gang);
  }

  review(): void {
    this.#nominations.review();
    for (const gang of this.#marked) this.#finishEviction(gang);
  }

  propose(unit: Unit): readonly Placement[] | undefined {
    const placements = this.#nominations.placementsOf(unit);
    return placements?.length === unit.members.length ? placements : undefined;
  }

  async stuck(unit: Unit, wait: Status): Promise<Word | undefined> {
    if (!this.#isEnabled(unit) || this.#parts.cache.nodes.ordered.length === 0) return this.#release(unit);
    const early = this.#tooEarly(unit);
    if (early) return early;
    const outcome = await this.#preempt(unit, wait);
    if (outcome && 'provided' in outcome) return outcome;
    const wake = outcome && this.#wakeAfter(outcome);
    if (unit.kind !== 'lone' || !unit.profile.preemption) return wake && { wake };
    const message = wait.message + this.#codes.tailFor(unit.members[0]!, outcome?.examined);
    return { wait: { ...wait, message, cause: wait.cause ?? wait.message }, ...(wake && { wake }) };
  }

  async capped(unit: Unit, wait: Status): Promise<Word | undefined> {
    const problem = this.#parts.cache.quotas.problem(unit.members);
    if (problem && this.#isPatientWith(problem)) return undefined;
    if (problem || !this.#isEnabled(unit)) return this.#release(unit);
    const outcome = this.#tooEarly(unit) ?? (await this.#preempt(unit, wait));
    if (!outcome || !('result' in outcome)) return outcome;
    return { wake: this.#wakeAfter(outcome) };
  }

  started(unit: Unit, placements: readonly Placement[]): void {
    this.#nominations.started(unit, placements);
  }

  dropped(key: string): void {
    const unit = this.#parts.line.get(key);
    const keep = unit && (unit.blocked ? this.#isPatientWith(unit.blocked) : this.#nominations.isPending(unit));
    if (!keep) this.#nominations.release(key);
  }

  /** Surplus members evict no one while their gang's minimum is being bound, since that may yet fail. */
  #tooEarly(unit: Unit): Word | undefined {
    const gang = unit.kind === 'surplus' ? this.#parts.cache.gangs.of(unit.members[0]!) : undefined;
    if (!gang?.committing || this.#nominations.isPending(unit)) return undefined;
    return { wake: { topics: [`committed ${gang.id}`] } };
  }

  /** Undefined if the unit may not preempt. */
  async #preempt(unit: Unit, wait: Status): Promise<(Word & { provided: true }) | Miss | undefined> {
    const { cache, clock } = this.#parts;
    if (!mayPreempt(cache, unit)) return this.#release(unit);
    if (this.#nominations.isPending(unit)) return this.#waitForVictims(unit, wait);
    const costly = this.#costlyMisses.get(unit);
    if (costly && costly.until > clock.now()) return { ...costly.miss, transient: true };

    const plan = await this.#preemptor.plan(unit, this.#nominations.placementsOf(unit));
    if (plan.result === 'none') {
      if (plan.examined.size > COSTLY_NODES)
        this.#costlyMisses.set(unit, { miss: plan, until: clock.now() + SEARCH_AGAIN_MS });
      this.#release(unit);
      return plan;
    }
    if (plan.victims.length > 0) this.#evict(unit, plan.victims, plan.placements);
    this.#nominations.hold(unit, plan.placements, this.#awaitedBy(plan.placements, plan.victims));
    return this.#waitForVictims(unit, wait);
  }

  #evict(unit: Unit, victims: readonly Victim[], placements: readonly Placement[]): void {
    const { reporter, observer, log } = this.#parts;
    for (const ground of ['priority', 'reclaim'] as const) {
      const pods = victims.flatMap((victim) => (victim.ground === ground ? victim.pod : []));
      const why = ground === 'priority' ? 'accommodate a higher priority pod' : "reclaim another queue's share";
      if (pods.length > 0) this.#remove(pods, `${unit.profile.name}: preempting to ${why}`);
    }
    const heirs = new Map(placements.map(({ pod, nodeInfo }) => [nodeInfo, pod]));
    for (const { pod, nodeInfo } of victims)
      reporter.preempted(pod, heirs.get(nodeInfo) ?? placements[0]!.pod, nodeInfo.name);
    observer.preempted(victims.length);
    log.info('Preempting', { unit: unit.label, victims: victims.length, nodes: heirs.size });
  }

  #remove(pods: readonly Pod[], message: string): void {
    markDeleting(this.#parts, pods, this.#parts.committer.evict(pods, message));
    for (const pod of pods) {
      this.#preemptor.victimIndex.leaving.add(pod.uid);
      this.#parts.cache.pdbs.spend(pod);
    }
  }

  /** Every victim is marked before any is deleted, so a gang that an earlier leader left half evicted shows it. */
  #finishEviction(gang: Gang): void {
    const { gangs } = this.#parts.cache;
    const kind = gang.spec ? undefined : gang.anyMember?.membership?.groupKind;
    if (kind && gangs.groups[kind].unknown) return;
    this.#marked.delete(gang);
    const live = markedMembers(gang);
    const linked = linkedWith(gangs, gang, () => true) ?? [gang];
    if (live.length > 0 && linked.some((one) => one.spec && !one.isMetBy('bound', 'running', 'succeeded')))
      this.#remove(live, `${live[0]!.schedulerName}: preempting the rest of a gang`);
  }

  /** The victims, and the pods leaving the same nodes. If there are none of either, the room comes from elsewhere. */
  #awaitedBy(placements: readonly Placement[], victims: readonly Victim[]): string[] {
    const { leaving } = this.#preemptor.victimIndex;
    const near = [...new Set(placements.map(({ nodeInfo }) => nodeInfo))].flatMap(({ podInfos }) =>
      podInfos.flatMap(({ pod }) => (leaving.has(pod.uid) ? pod.uid : [])),
    );
    return near.length + victims.length > 0 ? [...near, ...victims.map(({ pod }) => pod.uid)] : [...leaving];
  }

  #waitForVictims(unit: Unit, wait: Status): Word & { provided: true } {
    const note = ' Room is held for it while other pods leave.';
    // A lone pod's message is kube-scheduler's, and its nominatedNodeName says the rest.
    const plain = unit.kind === 'lone' && wait.reason === 'Unschedulable';
    const message = plain ? wait.message : wait.message.replace(/\.?$/, `.${note}`);
    const at = this.#nominations.isConfirmed(unit.key) ? undefined : this.#parts.clock.now() + CONFIRM_MS;
    return {
      provided: true,
      wait: { ...wait, message, cause: `${wait.reason}${note}` },
      wake: { topics: ['queue edits'], at },
    };
  }

  /** Room freed anywhere may complete what evictions alone could not. */
  #wakeAfter({ hopeful, transient, ripensAt }: Miss): Wake {
    const soon = transient ? this.#parts.clock.now() + SEARCH_AGAIN_MS : ripensAt;
    const at = soon < Infinity ? soon : undefined;
    return { topics: hopeful ? ['queue edits', 'nodes'] : ['queue edits'], room: hopeful ? 'any' : undefined, at };
  }

  #release({ key }: Unit): undefined {
    this.#nominations.release(key);
  }

  #isEnabled({ profile }: Unit): boolean {
    return profile.preemption || profile.reclaim;
  }

  #isPatientWith({ reason }: Status): boolean {
    return reason === 'SchedulerError' && this.#parts.clock.now() < this.#patientUntil;
  }
}

/** A gang's live members, if every one of them is marked as a victim. */
function markedMembers(gang: Gang): Pod[] {
  const live = gang.members('bound', 'running');
  return live.every(({ disruption }) => disruption === PREEMPTED) ? live : [];
}
