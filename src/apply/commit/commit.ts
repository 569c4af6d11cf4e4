import type { Plan } from '../../model/plan.js';
import { NONE } from '../../model/raw.js';
import type { Pod } from '../../model/types.js';
import { sleep } from '../../runtime/clock.js';
import { FAILURES_BEFORE_PAUSE, FEW_TRIES, persist, podName, retryDelayMs } from './calls.js';
import type { Context } from './context.js';
import type { Outcome } from './contract.js';
import { rollBack } from './disrupt.js';
import { Locks } from './locks.js';
import { type BindFailure, Member } from './member.js';
import { STALE } from './preflight.js';
import { isLone, recordOf } from './ring.js';

const COMPLETED: Outcome = { result: 'completed' };

/** A lock is looked at again this often, in case the watch has missed its release. */
const LOCK_POLL_MS = 5000;

/** What came of one pass over the unbound members. */
class BindPass {
  /** Set when binding more members would do harm or no good. */
  cut = false;
  failuresInARow = 0;
  retryAfterMs = 0;
  hungMs = 0;
  /** Why the unit cannot be bound. Unset if the cause is throttling or an outage. */
  obstacle: string | undefined;
  /** Set when a member has lost its node and no other takes it. */
  displaced = false;
  failed: Set<Member> | undefined;
  /** The nodes whose locks it found taken. */
  busy: readonly string[] = NONE;

  note(member: Member, { type, message, retryAfterMs, hungMs }: BindFailure): void {
    (this.failed ??= new Set()).add(member);
    this.retryAfterMs = Math.max(this.retryAfterMs, retryAfterMs);
    if (++this.failuresInARow >= FAILURES_BEFORE_PAUSE || type === 'refusal') this.cut = true;
    if (type === 'delay') return;
    this.hungMs = Math.max(this.hungMs, hungMs);
    if (type === 'refusal' || this.obstacle === undefined) this.obstacle = message;
  }
}

/** Binds the members of one plan in passes. It decides only between passes, when no call is in flight. */
export class Commit {
  readonly #members: readonly Member[];
  #unbound: readonly Member[];
  #locks: Locks | undefined;
  #sent = false;
  /** Set once a member has been deleted or has failed, so that this plan cannot make the unit whole. */
  #lostMember = false;
  /** These three counters restart at each successful bind. Only passes with an obstacle add to the last two. */
  #idlePasses = 0;
  #stalledPasses = 0;
  #stalledMs = 0;

  constructor(
    private readonly context: Context,
    private readonly plan: Plan,
    private readonly commitId: string,
  ) {
    this.#members = plan.placements.map((bind, index) => new Member(context, bind, recordOf(plan, commitId, index)));
    this.#unbound = this.#members;
  }

  /** The members that no bind is known to have reached. */
  get neverBound(): Pod[] {
    const { host } = this.context;
    return this.#members.filter(({ pod, wasBound }) => !wasBound && !host.pod(pod.uid)?.nodeName).map(({ pod }) => pod);
  }

  async run(): Promise<Outcome> {
    const outcome = await this.#bindAll();
    this.#locks?.releaseAll();
    return outcome;
  }

  async #bindAll(): Promise<Outcome> {
    for (let first = true; ; first = false) {
      const pass = new BindPass();
      if (!first) await this.#placeDisplaced(pass);
      if (!pass.cut) await this.#bindSome(pass);
      this.#refreshUnbound();
      if (this.#mustEnd(pass)) {
        await this.#resolveUnknownBinds();
        this.#refreshUnbound();
        if (this.#mustEnd(pass)) return this.#end(pass);
      }
      if (this.#unbound.length === 0) return COMPLETED;
      await this.#backOff(pass);
    }
  }

  #bindSome(pass: BindPass): Promise<void> {
    // Retry refused members alone: binding their partners would only add pods to roll back.
    const refused = this.#sent ? this.#unbound.filter((member) => member.refused) : [];
    const batch = refused.length > 0 ? refused : this.#unbound;
    const { host, agents } = this.context;
    const needsLock = ({ pod }: Member): boolean => agents!.needsLock(pod, host.roomFor(pod) ?? '');
    if (agents && batch.some(needsLock)) this.#locks ??= new Locks(this.context, agents);
    return this.#locks ? this.#bindUnderLocks(pass, batch, this.#locks) : this.#bindEach(pass, batch);
  }

  async #bindUnderLocks(pass: BindPass, batch: readonly Member[], locks: Locks): Promise<void> {
    if (this.#hasLostMember() || (this.context.stopping.aborted && !this.#sent)) return;
    const { members, busy, failures } = await locks.admit(batch, !this.#anyBound());
    await this.#bindEach(pass, members);
    for (const [member, failure] of failures) pass.note(member, await member.lockFailure(failure));
    pass.busy = [...busy.keys()];
    pass.obstacle ??= [...busy.values()][0];
  }

  #bindEach(pass: BindPass, batch: readonly Member[]): Promise<void> {
    const { host, stopping, window } = this.context;
    let checked = this.#members.length === 1 && this.plan.alreadyBound.length === 0;
    const attempt = (member: Member): Promise<void> | undefined => {
      // The wait for a slot may have been long, so recheck the whole unit before its first bind.
      if (!checked && (this.#hasLostMember() || this.#displaced().length > 0)) pass.cut = true;
      checked = true;
      if (pass.cut || (stopping.aborted && !this.#sent)) return undefined;
      const node = member.stillUnbound() ? host.roomFor(member.pod) : undefined;
      if (node === undefined || this.#locks?.allows(member, node) === false) {
        pass.cut = member.state !== 'bound';
        return undefined;
      }
      this.#sent = true;
      return member.bind(node).then((failure) => {
        if (failure) pass.note(member, failure);
        else pass.failuresInARow = 0;
        if (member.state === 'gone') pass.cut = true;
      });
    };
    return window.each(batch, attempt, this.#anyBound());
  }

  #displaced(): Member[] {
    return this.#unbound.filter((member) => member.stillUnbound() && !this.context.host.roomFor(member.pod));
  }

  /** Finds new nodes for the members that have lost theirs. This waits for the scheduler, so it takes no slot. */
  async #placeDisplaced(pass: BindPass): Promise<void> {
    const displaced = this.#displaced();
    if (this.#hasLostMember()) pass.cut = true;
    if (pass.cut || displaced.length === 0) return;
    // Moving a member releases its old room, so first learn whether an unanswered bind has taken that room.
    await this.#resolveUnknownBinds(displaced);
    const movers = displaced.filter((member) => member.stillUnbound());
    const nodes = await Promise.all(movers.map(({ pod }) => this.context.host.placeAgain(pod)));
    const stranded = movers.find((member, index) => nodes[index] === undefined && member.stillUnbound());
    if (!stranded) return;
    pass.cut = pass.displaced = true;
    // During an outage no new node can be seen, so that time is not held against the unit.
    const outage = this.#anyBound() && (await stranded.read());
    if (!outage) pass.obstacle = `pod ${podName(stranded.pod)} lost its node, and no other node takes it`;
  }

  /** Whether the pod can still count towards the minimum, as one that has succeeded does. */
  #counts({ uid }: Pod): boolean {
    const pod = this.context.host.pod(uid);
    return pod !== undefined && !pod.terminating && pod.phase !== 'Failed' && pod.handover?.phase !== 'failed';
  }

  #hasLostMember(): boolean {
    return (this.#lostMember ||=
      this.#members.some(({ state, pod }) => state === 'gone' || !this.#counts(pod)) ||
      this.plan.alreadyBound.some((pod) => !this.#counts(pod)));
  }

  #anyBound(): boolean {
    return this.plan.alreadyBound.length > 0 || this.#unbound.length < this.#members.length;
  }

  #refreshUnbound(): void {
    const before = this.#unbound;
    this.#unbound = before.filter((member) => member.stillUnbound());
    if (this.#unbound.length === before.length) return;
    this.#lostMember ||= before.some(({ state }) => state === 'gone');
    this.#idlePasses = this.#stalledPasses = this.#stalledMs = 0;
  }

  /** Whether the members that are left should be planned again, with nothing to undo. */
  #shouldReplan(): boolean {
    const { host, stopping } = this.context;
    return (stopping.aborted && !this.#sent) || host.isOrphaned(this.#unbound[0]!.pod);
  }

  #mustEnd(pass: BindPass): boolean {
    if (this.#lostMember) return true;
    if (this.#unbound.length === 0) return false;
    if (this.#shouldReplan()) return true;
    if (!this.#anyBound() && (pass.displaced || this.#unbound.some(({ refused }) => refused))) return true;
    if (pass.obstacle === undefined) return false;
    return isLone(this.plan) && pass.busy.length === 0
      ? this.#stalledPasses + 1 >= FEW_TRIES
      : this.#stalledMs >= this.plan.timeoutMs;
  }

  /** Waits until it is known of each member whether it was bound, however long the API server stays away. */
  async #resolveUnknownBinds(members = this.#unbound): Promise<void> {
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

  async #backOff({ failed, displaced, obstacle, retryAfterMs, hungMs, busy }: BindPass): Promise<void> {
    const { clock, agents } = this.context;
    if (busy.length > 0 && !failed && !displaced) {
      const since = clock.now();
      await agents!.whenFree(busy, LOCK_POLL_MS);
      this.#stalledMs += clock.now() - since;
      return;
    }
    // A pass that a lost node cut short is retried without a delay, once.
    if (!failed && !displaced && this.#idlePasses++ === 0) return;
    if (failed) {
      // Members that were not reached go first, so that a few that keep failing cannot keep them out.
      const reached = (member: Member): number => Number(failed.has(member));
      this.#unbound = this.#unbound.toSorted((a, b) => reached(a) - reached(b));
    }
    let pauseMs = retryDelayMs(this.#idlePasses++);
    if (obstacle !== undefined) {
      if (this.#stalledMs < this.plan.timeoutMs) pauseMs = Math.min(pauseMs, this.plan.timeoutMs - this.#stalledMs);
      // The first failure starts the clock, so a call that hung is always tried once more.
      this.#stalledMs += pauseMs + hungMs;
      this.#stalledPasses++;
    }
    await sleep(clock, Math.max(pauseMs, retryAfterMs));
  }

  async #end({ obstacle, displaced }: BindPass): Promise<Outcome> {
    const { plan, commitId } = this;
    const bound = this.#members
      .filter(({ state }) => state === 'bound')
      .map(({ pod, record }): Pod => ({ ...pod, record }))
      .concat(plan.alreadyBound);
    if (this.#lostMember) return bound.some((pod) => this.#counts(pod)) ? { result: 'broken', commitId } : STALE;
    if (obstacle === undefined || this.#shouldReplan()) return STALE;
    if (bound.length === 0) return displaced ? STALE : { result: 'refused', message: obstacle };

    const size = this.#members.length + plan.alreadyBound.length;
    const message = `the gang stalled for ${plan.timeoutMs / 1000}s with ${bound.length} of ${size} members bound: ${obstacle}`;
    if (plan.rollback) await rollBack(this.context, bound, message);
    return { result: 'rolled_back', message };
  }
}
