import type { GangId, GangSpec, PodGroup, RoleRule } from '../model/gang.js';
import { asksMore, chooseMinimum } from '../model/minimum.js';
import type { Pod, Status } from '../model/types.js';
import { Debounce } from '../util/debounce.js';

/** `assumed` is planned but not known to be bound. `idle` is gated, or waits for another scheduler. */
export type PodState = 'idle' | 'waiting' | 'assumed' | 'bound' | 'running' | 'succeeded' | 'failed' | 'leaving';

/** The states in which a member has used up its part of `minResources`. */
export const PLACED = ['assumed', 'bound', 'running', 'succeeded'] as const;

/** A commit that bound some of a unit and no more. Every gang of the unit shares the one object. */
export interface Unfinished {
  readonly commitId: string;
  readonly gangs: readonly Gang[];
  /** The unbound members that its records name. They are chosen first, which closes the ring. */
  readonly named: Set<string>;
  /** UIDs of members that this scheduler bound, whose records the watch may not show yet. */
  readonly bound: Set<string>;
}

export const olderFirst = (a: Pod, b: Pod): number =>
  a.createdAt - b.createdAt ||
  (a.namespace === b.namespace ? (a.name < b.name ? -1 : 1) : a.namespace < b.namespace ? -1 : 1);

/** One gang's members and where it is in its life. */
export class Gang {
  readonly id: GangId;
  readonly count: Record<PodState, number> = {
    idle: 0,
    waiting: 0,
    assumed: 0,
    bound: 0,
    running: 0,
    succeeded: 0,
    failed: 0,
    leaving: 0,
  };
  readonly waiting = new Map<string, Pod>();
  group: PodGroup | undefined;
  /** How many members name one of tutti's profiles. */
  ownMembers = 0;
  /** Whether the last member to leave did, unless the group has been made again since. */
  wasOurs = false;
  /** The minimum that it met when it was last whole. It lapses once no member is live. */
  metMinimum: number | undefined;
  /** Set while a commit of its minimum is under way. Resolves to whether that completed. */
  committing: Promise<boolean> | undefined;
  unfinished: Unfinished | undefined;
  /** Nothing more of it is planned while an unfinished commit is being undone. */
  rollingBack = false;
  /** Why its minimum waits, for its group's status. */
  wait: Status | undefined;
  /** The UID of its group, once tutti has admitted that. */
  admittedGroup: string | undefined;
  readonly debounce = new Debounce();
  readonly #members = new Map<string, { pod: Pod; state: PodState }>();
  /** The roles that went with `metMinimum`. */
  #metRoles: readonly RoleRule[] | undefined;
  /** Members that succeeded in this run, and whose pods have been deleted and not replaced. */
  #reaped = 0;
  /** Undefined when it has to be looked for again. */
  #declarer: { readonly pod: Pod | undefined } | undefined;

  constructor(id: GangId) {
    this.id = id;
  }

  get size(): number {
    return this.#members.size;
  }

  /** Whether its group's status is tutti's to write. */
  get ours(): boolean {
    return this.size > 0 ? this.ownMembers > 0 : this.wasOurs;
  }

  get anyMember(): Pod | undefined {
    return this.#members.values().next().value?.pod;
  }

  get live(): number {
    return this.count.bound + this.count.running;
  }

  get started(): boolean {
    return this.metMinimum !== undefined && !this.unfinished;
  }

  /** False for a Volcano group that is not yet `Inqueue`. Its controller makes no pods until it is. */
  get admitted(): boolean {
    const { kind, uid, phase = 'Pending' } = this.group ?? {};
    return kind !== 'volcanoGroup' || phase !== 'Pending' || this.live > 0 || this.admittedGroup === uid;
  }

  /** Whether a started gang asks for more, in all or of some role, than when it was last whole. */
  get raised(): boolean {
    const { minimum, roles } = this.spec!;
    return minimum > this.metMinimum! || asksMore(roles, this.#metRoles ?? roles);
  }

  /** Whether it runs below its minimum, with nothing being bound that would restore it. A raised minimum does not count. */
  get isShort(): boolean {
    if (this.live === 0 || !this.spec || this.spec.problem || this.committing || this.unfinished) return false;
    if (this.started && (this.raised || this.#reaped > 0))
      return (
        this.live + this.count.assumed + this.count.succeeded + this.#reaped <
        Math.min(this.metMinimum!, this.spec.minimum)
      );
    return !this.isMetBy('assumed', 'bound', 'running', 'succeeded');
  }

  /** The group's, or else what the oldest member that declares one soundly says. */
  get spec(): GangSpec | undefined {
    if (this.group) return this.group.spec;
    this.#declarer ??= { pod: this.#findDeclarer() };
    return this.#declarer.pod?.membership?.declared;
  }

  members(...states: PodState[]): Pod[] {
    const found = [];
    for (const { pod, state } of this.#members.values())
      if (states.length === 0 || states.includes(state)) found.push(pod);
    return found;
  }

  stateOf(uid: string): PodState | undefined {
    return this.#members.get(uid)?.state;
  }

  /** Returns whether anything that the gang's plan or status depends on has changed. */
  set(pod: Pod, state: PodState | undefined): boolean {
    const member = this.#members.get(pod.uid);
    const before = member?.state;
    const redeclared = member?.pod.membership?.declared !== pod.membership?.declared;
    if (before) this.count[before]--;
    if (state) this.count[state]++;
    if (!state) this.#members.delete(pod.uid);
    else if (member) [member.pod, member.state] = [pod, state];
    else this.#members.set(pod.uid, { pod, state });
    if (state === 'waiting') this.waiting.set(pod.uid, pod);
    else if (before === 'waiting') this.waiting.delete(pod.uid);

    const agrees =
      !member && this.#declarer?.pod && this.#declarer.pod.membership!.declared === pod.membership?.declared;
    if (!agrees && (redeclared || isOver(before) !== isOver(state) || !state)) this.#declarer = undefined;
    if (before === 'succeeded' && state !== before) this.#reaped++;
    else if (!member && state && this.#reaped > 0) this.#reaped--;
    if (this.live + this.count.assumed === 0)
      [this.metMinimum, this.#metRoles, this.#reaped] = [undefined, undefined, 0];
    return redeclared || before !== state;
  }

  /** Whether the members in these states meet the minimum and its roles. */
  isMetBy(...states: PodState[]): boolean {
    const { spec } = this;
    if (!spec || states.reduce((sum, state) => sum + this.count[state], 0) < spec.minimum) return false;
    if (spec.roles.length === 0 && !this.unfinished) return true;
    return 'chosen' in chooseMinimum(spec, this.counted(...states), []);
  }

  /**
   * The members in these states that count towards the minimum. A commit that starts the gang again, with no
   * member live, is not made complete by those that succeeded before it.
   */
  counted(...states: PodState[]): Pod[] {
    const { spec, unfinished } = this;
    const members = this.members(...states);
    if (!spec || !unfinished || this.count.succeeded === 0) return members;
    const { commitId, bound, named } = unfinished;
    const isEarlier = ({ uid, record }: Pod): boolean =>
      record?.commitId !== commitId && !bound.has(uid) && !named.has(uid) && this.stateOf(uid) !== 'assumed';
    if (this.members('bound', 'running').some(isEarlier)) return members;
    // A commit of fewer than the minimum relied on them from the start.
    const own = this.members('assumed', 'bound', 'running', 'succeeded').filter((pod) => !isEarlier(pod));
    const standsAlone = 'chosen' in chooseMinimum(spec, own, [...this.waiting.values()]);
    return standsAlone ? members.filter((pod) => !isEarlier(pod)) : members;
  }

  /** Notices that the gang has become whole, whoever bound it. */
  review(): void {
    const spec = this.live === 0 || this.committing || this.unfinished ? undefined : this.spec;
    if (!spec || (this.metMinimum === spec.minimum && (this.#metRoles ??= spec.roles) === spec.roles)) return;
    if (this.isMetBy('bound', 'running', 'succeeded')) [this.metMinimum, this.#metRoles] = [spec.minimum, spec.roles];
  }

  #findDeclarer(): Pod | undefined {
    let best: Pod | undefined;
    let bestRank = 0;
    for (const { pod, state } of this.#members.values()) {
      const declared = pod.membership?.declared;
      if (!declared) continue;
      const rank = (isOver(state) ? 0 : 2) + (declared.problem ? 0 : 1);
      if (!best || rank > bestRank || (rank === bestRank && olderFirst(pod, best) < 0)) [best, bestRank] = [pod, rank];
    }
    return best;
  }
}

const isOver = (state: PodState | undefined): boolean =>
  state === 'succeeded' || state === 'failed' || state === 'leaving';
