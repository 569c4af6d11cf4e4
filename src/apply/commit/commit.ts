import type { Plan } from '../../model/plan.js';
import type { Pod } from '../../model/types.js';
import { sleep } from '../../runtime/clock.js';
import { retryDelayMs, FAILURES_BEFORE_PAUSE, FEW_TRIES, persist, podName } from './calls.js';
import type { Context } from './context.js';
import type { Outcome } from './contract.js';
import { rollBack } from './disrupt.js';
import { Member, type Setback } from './member.js';
import { STALE } from './preflight.js';
import { isLone, recordOf } from './ring.js';

const COMPLETED: Outcome = { result: 'completed' };

/** What came of one pass over the unbound members. */
class Round {
  /** Set when binding more members would do harm or no good. */
  cut = false;
  failuresInARow = 0;
  retryAfterMs = 0;
  hungMs = 0;
  /** What stands in the unit's way, if that is anything but throttling or an outage. */
  obstacle: string | undefined;
  /** A member has no node, and none can be found. */
  homeless = false;
  failed: Set<Member> | undefined;

  note(member: Member, { type, message, retryAfterMs, hungMs }: Setback): void {
    (this.failed ??= new Set()).add(member);
    this.retryAfterMs = Math.max(this.retryAfterMs, retryAfterMs);
    if (++this.failuresInARow >= FAILURES_BEFORE_PAUSE || type === 'refusal') this.cut = true;
    if (type === 'delay') return;
    this.hungMs = Math.max(this.hungMs, hungMs);
    if (type === 'refusal' || this.obstacle === undefined) this.obstacle = message;
  }
}

/** Binds the members of one plan in rounds. Between rounds nothing is in flight, so that is where it decides. */
export class Commit {
  readonly #members: readonly Member[];
  #unbound: readonly Member[];
  #sent = false;
  /** A member has been deleted or has failed, so this plan cannot make the unit whole. */
  #lostMember = false;
  /** These three count from the last bind that landed. Only rounds with an obstacle add to the last two. */
  #fruitlessRounds = 0;
  #stalledRounds = 0;
  #stalledMs = 0;

  constructor(
    private readonly context: Context,
    private readonly plan: Plan,
    private readonly commitId: string,
  ) {
    this.#members = plan.placements.map(({ pod }, index) => new Member(context, pod, recordOf(plan, commitId, index)));
    this.#unbound = this.#members;
  }

  /** The members that no bind is known to have reached. */
  get neverBound(): Pod[] {
    const { host } = this.context;
    return this.#members.filter(({ pod, wasBound }) => !wasBound && !host.pod(pod.uid)?.nodeName).map(({ pod }) => pod);
  }

  async run(): Promise<Outcome> {
    for (let first = true; ; first = false) {
      const round = new Round();
      if (!first) await this.#rehouse(round);
      if (!round.cut) await this.#bindSome(round);
      this.#takeStock();
      if (this.#mustEnd(round)) {
        await this.#settleDoubts();
        this.#takeStock();
        if (this.#mustEnd(round)) return this.#end(round);
      }
      if (this.#unbound.length === 0) return COMPLETED;
      await this.#backOff(round);
    }
  }

  #bindSome(round: Round): Promise<void> {
    // While a member is refused, each partner that is bound is one more to delete.
    const refused = this.#sent ? this.#unbound.filter((member) => member.refused) : [];
    const batch = refused.length > 0 ? refused : this.#unbound;
    const { host, stopping, window } = this.context;
    let checked = this.#members.length === 1 && this.plan.alreadyBound.length === 0;
    const attempt = (member: Member): Promise<void> | undefined => {
      // The wait for a slot may have been long, so the whole unit is looked over when its turn comes.
      if (!checked && (this.#hasLostMember() || this.#homeless().length > 0)) round.cut = true;
      checked = true;
      if (round.cut || (stopping.aborted && !this.#sent)) return undefined;
      const node = member.stillUnbound() ? host.roomFor(member.pod) : undefined;
      if (node === undefined) {
        round.cut = member.state !== 'bound';
        return undefined;
      }
      this.#sent = true;
      return member.bind(node).then((setback) => {
        if (setback) round.note(member, setback);
        else round.failuresInARow = 0;
        if (member.state === 'gone') round.cut = true;
      });
    };
    return window.each(batch, attempt, this.#anyBound());
  }

  #homeless(): Member[] {
    return this.#unbound.filter((member) => member.stillUnbound() && !this.context.host.roomFor(member.pod));
  }

  /** Finds new nodes for the members that have lost theirs. This waits for the scheduler, so it takes no slot. */
  async #rehouse(round: Round): Promise<void> {
    const homeless = this.#homeless();
    if (this.#hasLostMember()) round.cut = true;
    if (round.cut || homeless.length === 0) return;
    // To move a member is to release its old room, which a bind in doubt may have taken.
    await this.#settleDoubts(homeless);
    const movers = homeless.filter((member) => member.stillUnbound());
    const nodes = await Promise.all(movers.map(({ pod }) => this.context.host.placeAgain(pod)));
    const stranded = movers.find((member, index) => nodes[index] === undefined && member.stillUnbound());
    if (!stranded) return;
    round.cut = round.homeless = true;
    // During an outage no new node can be seen, so that time is not held against the unit.
    const outage = this.#anyBound() && (await stranded.read());
    if (!outage) round.obstacle = `pod ${podName(stranded.pod)} lost its node, and no other node takes it`;
  }

  /** Whether the pod can still count towards the minimum, as one that has succeeded does. */
  #counts({ uid }: Pod): boolean {
    const pod = this.context.host.pod(uid);
    return pod !== undefined && !pod.terminating && pod.phase !== 'Failed';
  }

  #hasLostMember(): boolean {
    return (this.#lostMember ||=
      this.#members.some(({ state, pod }) => state === 'gone' || !this.#counts(pod)) ||
      this.plan.alreadyBound.some((pod) => !this.#counts(pod)));
  }

  #anyBound(): boolean {
    return this.plan.alreadyBound.length > 0 || this.#unbound.length < this.#members.length;
  }

  #takeStock(): void {
    const before = this.#unbound;
    this.#unbound = before.filter((member) => member.stillUnbound());
    if (this.#unbound.length === before.length) return;
    this.#lostMember ||= before.some(({ state }) => state === 'gone');
    this.#fruitlessRounds = this.#stalledRounds = this.#stalledMs = 0;
  }

  /** Whether the members that are left should be planned again, with nothing to undo. */
  #isPointless(): boolean {
    const { host, stopping } = this.context;
    return (stopping.aborted && !this.#sent) || host.isOrphaned(this.#unbound[0]!.pod);
  }

  #mustEnd(round: Round): boolean {
    if (this.#lostMember) return true;
    if (this.#unbound.length === 0) return false;
    if (this.#isPointless()) return true;
    if (!this.#anyBound() && (round.homeless || this.#unbound.some(({ refused }) => refused))) return true;
    if (round.obstacle === undefined) return false;
    return isLone(this.plan) ? this.#stalledRounds + 1 >= FEW_TRIES : this.#stalledMs >= this.plan.timeoutMs;
  }

  /** Waits until it is known of each member whether it was bound, however long the API server stays away. */
  async #settleDoubts(members = this.#unbound): Promise<void> {
    const { clock } = this.context;
    for (;;) {
      const items = members.filter((member) => member.stillUnbound() && member.doubtUntil !== undefined);
      if (items.length === 0) return;
      const waitMs = items.reduce((latest, { doubtUntil = 0 }) => Math.max(latest, doubtUntil), 0) - clock.now();
      if (waitMs > 0) await sleep(clock, waitMs);
      const call = async (member: Member): ReturnType<Member['read']> =>
        member.stillUnbound() ? member.read() : undefined;
      await persist(this.context, { items, call, canary: items[0]!.pod, tries: Infinity, urgent: true });
    }
  }

  async #backOff({ failed, homeless, obstacle, retryAfterMs, hungMs }: Round): Promise<void> {
    const { clock } = this.context;
    // A round cut short by a lost node goes straight on to find another, once.
    if (!failed && !homeless && this.#fruitlessRounds++ === 0) return;
    if (failed) {
      // Members that were not reached go first, so that a few that keep failing cannot keep them out.
      const reached = (member: Member): number => Number(failed.has(member));
      this.#unbound = this.#unbound.toSorted((a, b) => reached(a) - reached(b));
    }
    let pauseMs = retryDelayMs(this.#fruitlessRounds++);
    if (obstacle !== undefined) {
      if (this.#stalledMs < this.plan.timeoutMs) pauseMs = Math.min(pauseMs, this.plan.timeoutMs - this.#stalledMs);
      // The first failure starts the clock, so a call that hung is always tried once more.
      this.#stalledMs += pauseMs + hungMs;
      this.#stalledRounds++;
    }
    await sleep(clock, Math.max(pauseMs, retryAfterMs));
  }

  async #end({ obstacle, homeless }: Round): Promise<Outcome> {
    const { plan, commitId } = this;
    const bound = this.#members
      .filter(({ state }) => state === 'bound')
      .map(({ pod, record }): Pod => ({ ...pod, record }))
      .concat(plan.alreadyBound);
    if (this.#lostMember) return bound.some((pod) => this.#counts(pod)) ? { result: 'broken', commitId } : STALE;
    if (obstacle === undefined || this.#isPointless()) return STALE;
    if (bound.length === 0) return homeless ? STALE : { result: 'refused', message: obstacle };

    const size = this.#members.length + plan.alreadyBound.length;
    const message = `the gang stalled for ${plan.timeoutMs / 1000}s with ${bound.length} of ${size} members bound: ${obstacle}`;
    if (plan.rollback) await rollBack(this.context, bound, message);
    return { result: 'rolled_back', message };
  }
}
