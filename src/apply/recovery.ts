import type { Cache } from '../cache/cache.js';
import { cutShortIn, minimumOnceMet } from '../cache/evidence.js';
import type { Gang, Unfinished } from '../cache/gang.js';
import { describeGang } from '../model/group.js';
import type { Pod } from '../model/types.js';
import type { Backoffs } from '../queue/backoffs.js';
import { type Committer, ROLLBACK_REASON } from './commit/committer.js';
import type { Effects } from './effects.js';
import { markDeleting } from './mark-deleting.js';

const DEFAULT_TIMEOUT_MS = 60_000;
const RETRY_MS = 1000;

export const timeoutOf = (gangs: readonly Gang[]): number =>
  gangs.reduce((longest, { spec }) => Math.max(longest, spec?.timeoutMs ?? 0), 0) || DEFAULT_TIMEOUT_MS;

/** The live members that an unfinished commit has bound. */
export function membersOf({ gangs, commitId, bound }: Unfinished): Pod[] {
  return gangs
    .flatMap((gang) => gang.members('bound', 'running'))
    .filter(({ uid, record }) => record?.commitId === commitId || bound.has(uid));
}

/** Commits that were cut short. They go first in the line, and are rolled back if they cannot be completed in time. */
export class Recovery {
  readonly #effects: Effects;
  readonly #cache: Cache;
  readonly #committer: Committer;
  readonly #backoffs: Backoffs;
  /** With the cancel of each one's deadline, once that is known. */
  readonly #open = new Map<Unfinished, (() => void) | undefined>();
  /** Gangs with a record that names a gang to which they may turn out to be linked, once a PodGroup is known. */
  readonly #unproven = new Set<Gang>();
  /** For a commit that this leader saw break, the members that have not been seen bound. A lost bind may yet show. */
  readonly #unseen = new Map<Unfinished, Set<string>>();

  constructor(effects: Effects, cache: Cache, committer: Committer, backoffs: Backoffs) {
    this.#effects = effects;
    this.#cache = cache;
    this.#committer = committer;
    this.#backoffs = backoffs;
  }

  /** Reads the commit records. Only a new leader does, from a consistent list. */
  takeOver(): void {
    const { gangs } = this.#cache;
    for (const gang of gangs.all()) this.#reopen(gang);
    for (const gang of gangs.all()) {
      gang.metMinimum ??= minimumOnceMet(this.#cache, gang);
      gangs.touch(gang);
    }
    this.#cache.events.on('group', () => {
      for (const gang of [...this.#unproven]) if (!gang.committing && !gang.rollingBack) this.#reopen(gang);
    });
  }

  #reopen(gang: Gang): void {
    const { commits, unproven } = cutShortIn(this.#cache, gang);
    if (unproven) this.#unproven.add(gang);
    else this.#unproven.delete(gang);
    for (const { gangs, commitId, named, bound } of commits) this.#note(gangs, commitId, named, bound);
  }

  /** A member of the commit has been lost. */
  broke(gangs: readonly Gang[], commitId: string, members: readonly Pod[], unbound: readonly Pod[]): void {
    const unseen = new Set(unbound.map(({ uid }) => uid));
    const bound = members.filter(({ uid }) => !unseen.has(uid));
    this.#unseen.set(this.#note(gangs, commitId, members, bound), unseen);
  }

  sawBound({ uid }: Pod): void {
    if (this.#unseen.size > 0) for (const unseen of this.#unseen.values()) unseen.delete(uid);
  }

  #note(gangs: readonly Gang[], commitId: string, named: readonly Pod[], bound: readonly Pod[]): Unfinished {
    // Commits that share a gang are completed or rolled back as one.
    const earlier = [...new Set(gangs.flatMap(({ unfinished }) => unfinished ?? []))];
    const all = [...new Set([...gangs, ...earlier.flatMap((other) => other.gangs)])];
    const unfinished =
      earlier.length === 1 && earlier[0]!.gangs.length === all.length
        ? earlier.pop()!
        : {
            commitId,
            gangs: all.sort((a, b) => (a.id < b.id ? -1 : 1)),
            named: new Set<string>(),
            bound: new Set<string>(),
          };
    for (const other of earlier) {
      for (const uid of other.named) unfinished.named.add(uid);
      for (const { uid } of membersOf(other)) unfinished.bound.add(uid);
      this.close(other.gangs);
    }
    for (const { uid } of named) unfinished.named.add(uid);
    for (const { uid } of bound) unfinished.bound.add(uid);
    if (!this.#open.has(unfinished)) this.#open.set(unfinished, undefined);
    for (const gang of all) {
      gang.unfinished = unfinished;
      this.#cache.gangs.touch(gang);
    }
    return unfinished;
  }

  close(gangs: readonly Gang[]): void {
    const unfinished = gangs.find((gang) => gang.unfinished)?.unfinished;
    if (!unfinished) return;
    this.#open.get(unfinished)?.();
    this.#open.delete(unfinished);
    this.#unseen.delete(unfinished);
    for (const gang of unfinished.gangs) {
      gang.unfinished = undefined;
      this.#cache.gangs.touch(gang);
    }
  }

  rolledBack(members: readonly Pod[], message: string): void {
    markDeleting(this.#effects, this.#cache, members, Promise.resolve());
    for (const pod of members) this.#effects.reporter.rolledBack(pod, message);
  }

  review(): void {
    for (const [unfinished, deadline] of this.#open) {
      const { gangs } = unfinished;
      if (gangs.some(({ committing }) => committing) || !gangs.every((gang) => this.#isKnown(gang))) continue;
      if (deadline && !gangs.some((gang) => this.#cache.gangs.changed.has(gang))) continue;
      const members = membersOf(unfinished);
      if (this.#unseen.get(unfinished)?.size === 0) {
        // Every bind landed before a member was lost, so the gangs did start.
        for (const gang of gangs) if (gang.live > 0) gang.metMinimum ??= gang.spec?.minimum;
        this.close(gangs);
      } else if (members.length === 0 || gangs.every((gang) => gang.isMetBy('bound', 'running', 'succeeded')))
        this.close(gangs);
      else if (members.some(({ disruption }) => disruption?.reason === ROLLBACK_REASON))
        this.#rollBack(unfinished, 'a rollback was cut short');
      else if (!deadline) this.#setDeadline(unfinished, timeoutOf(gangs));
    }
  }

  /** In doubt, pods are left alone. */
  #isKnown(gang: Gang): boolean {
    const kind = gang.spec ? undefined : gang.anyMember?.membership?.groupKind;
    return !kind || !this.#cache.gangs.groups[kind].unknown;
  }

  #setDeadline(unfinished: Unfinished, delayMs: number): void {
    const expire = (): void => {
      if (unfinished.gangs.some(({ committing }) => committing)) this.#setDeadline(unfinished, RETRY_MS);
      else this.#rollBack(unfinished, `it could not be completed in ${timeoutOf(unfinished.gangs) / 1000} s`);
    };
    this.#open.set(unfinished, this.#effects.loop.later(delayMs, expire));
  }

  #rollBack(unfinished: Unfinished, why: string): void {
    const { loop, observer, log } = this.#effects;
    const cache = this.#cache;
    const committer = this.#committer;
    const backoffs = this.#backoffs;
    const { gangs, named } = unfinished;
    const members = membersOf(unfinished);
    const allowed = members.every((pod) => cache.profiles.get(pod.schedulerName)?.rollback);
    if (members.length === 0 || !allowed || gangs.every((gang) => gang.isMetBy('bound', 'running', 'succeeded')))
      return this.close(gangs);

    // A named member that tutti has seen go without being bound is evidence enough. One that is there is read afresh.
    const evidence = [...named].flatMap((uid) => (cache.pods.isWaiting(uid) ? cache.pods.get(uid)! : []));
    const message = `gang ${describeGang(gangs[0]!.id)} was only partly bound, and ${why}`;
    const acted = committer.rollBack(members, message, evidence.length > 0 ? evidence : undefined);
    this.#open.get(unfinished)?.();
    this.#open.delete(unfinished);
    for (const gang of gangs) {
      gang.rollingBack = true;
      cache.gangs.touch(gang);
    }
    loop.after(acted, (deleted) => {
      for (const gang of gangs) {
        gang.rollingBack = false;
        backoffs.failed(gang.id, false);
      }
      this.close(gangs);
      if (!deleted) return void this.#note(gangs, unfinished.commitId, evidence, members);
      log.error('Rolled back an unfinished commit', { cause: message, pods: members.length });
      observer.gangCommitted('rolled_back', members.length, 0);
      this.rolledBack(members, message);
    });
  }
}
