import type { Gang, Unfinished } from '../cluster/gang.js';
import { ROLLBACK_REASON } from '../commit/committer.js';
import { describeGang } from '../model/group.js';
import { isLive } from '../model/pod.js';
import type { Pod } from '../model/types.js';
import { linkedWith } from '../queue/links.js';
import { doom } from './doom.js';
import type { Parts } from './parts.js';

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

/** A linked gang that started or finished without a commit is no part of it. */
function tookPart(gang: Gang, commitId: string): boolean {
  if (gang.members().some(({ record }) => record?.commitId === commitId)) return true;
  return gang.live === 0 && (gang.waiting.size > 0 || gang.count.succeeded === 0);
}

/** Commits that were cut short. They go first in the line, and are rolled back if they cannot be completed in time. */
export class Recovery {
  readonly #parts: Parts;
  /** With the cancel of each one's deadline, once that is known. */
  readonly #open = new Map<Unfinished, (() => void) | undefined>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Reads the commit records. Only a new leader does, from a consistent list. */
  takeOver(): void {
    const { gangs, pods } = this.#parts.cluster;
    for (const gang of gangs.all()) {
      let linked: readonly Gang[] | undefined;
      let recorded = false;
      let lostMember = false;
      for (const pod of gang.members('bound', 'running', 'succeeded', 'failed', 'leaving')) {
        if (!pod.record || !pod.nodeName) continue;
        const next = pods.get(pod.record.next.uid);
        recorded = true;
        lostMember ||= !next || !isLive(next);
        const itsGang = next && pods.isWaiting(next.uid) ? gangs.of(next) : undefined;
        if (!itsGang) continue;
        // A record is untrusted: it may speak only of gangs that start together with its own.
        linked ??= linkedWith(gangs, gang, () => true) ?? [gang];
        if (!linked.includes(itsGang)) continue;
        const { commitId } = pod.record;
        const together =
          gang.unfinished?.gangs ?? linked.filter((other) => other === itsGang || tookPart(other, commitId));
        this.open(together, commitId, [next!], []);
      }
      // With no sign that its commit was cut short, a gang that has lost a member was once whole.
      const wasWhole = lostMember || (gang.group?.phase === 'Running' && gang.count.failed + gang.count.leaving > 0);
      // One that is short and has lost nobody has had its minimum raised.
      const met = wasWhole ? (gang.spec?.minimum ?? Infinity) : gang.live + gang.count.succeeded;
      // If what was cut short was a repair, the members from before it stay started whatever becomes of it.
      const cutShort = gang.unfinished?.commitId;
      const earlier = gang.members('bound', 'running').some(({ record }) => !cutShort || record?.commitId !== cutShort);
      if ((wasWhole || recorded) && earlier) gang.metMinimum ??= met;
      gangs.touch(gang);
    }
  }

  open(gangs: readonly Gang[], commitId: string, named: readonly Pod[], bound: readonly Pod[]): void {
    const unfinished = gangs.find((gang) => gang.unfinished)?.unfinished ?? {
      commitId,
      gangs,
      named: new Set(),
      bound: new Set(),
    };
    for (const { uid } of named) unfinished.named.add(uid);
    for (const { uid } of bound) unfinished.bound.add(uid);
    if (!this.#open.has(unfinished)) this.#open.set(unfinished, undefined);
    for (const gang of gangs) {
      gang.unfinished = unfinished;
      this.#parts.cluster.gangs.touch(gang);
    }
  }

  close(gangs: readonly Gang[]): void {
    const unfinished = gangs.find((gang) => gang.unfinished)?.unfinished;
    if (!unfinished) return;
    this.#open.get(unfinished)?.();
    this.#open.delete(unfinished);
    for (const gang of unfinished.gangs) {
      gang.unfinished = undefined;
      this.#parts.cluster.gangs.touch(gang);
    }
  }

  rolledBack(members: readonly Pod[], message: string): void {
    doom(this.#parts, members, Promise.resolve());
    for (const pod of members) this.#parts.reporter.rolledBack(pod, message);
  }

  review(): void {
    for (const [unfinished, deadline] of this.#open) {
      const { gangs } = unfinished;
      if (gangs.some(({ committing }) => committing) || !gangs.every((gang) => this.#isKnown(gang))) continue;
      if (deadline && !gangs.some((gang) => this.#parts.cluster.gangs.changed.has(gang))) continue;
      const members = membersOf(unfinished);
      if (members.length === 0 || gangs.every((gang) => gang.isMetBy('bound', 'running', 'succeeded')))
        this.close(gangs);
      else if (members.some(({ disruption }) => disruption === ROLLBACK_REASON))
        this.#rollBack(unfinished, 'a rollback was cut short');
      else if (!deadline) this.#setDeadline(unfinished, timeoutOf(gangs));
    }
  }

  /** In doubt, pods are left alone. */
  #isKnown(gang: Gang): boolean {
    const kind = gang.spec ? undefined : gang.anyMember?.membership?.groupKind;
    return !kind || !this.#parts.cluster.gangs.groups[kind].unknown;
  }

  #setDeadline(unfinished: Unfinished, delayMs: number): void {
    const expire = (): void => {
      if (unfinished.gangs.some(({ committing }) => committing)) this.#setDeadline(unfinished, RETRY_MS);
      else this.#rollBack(unfinished, `it could not be completed in ${timeoutOf(unfinished.gangs) / 1000} s`);
    };
    this.#open.set(unfinished, this.#parts.turns.later(delayMs, expire));
  }

  #rollBack(unfinished: Unfinished, why: string): void {
    const { cluster, committer, turns, backoffs, observer, log } = this.#parts;
    const { gangs, named } = unfinished;
    const members = membersOf(unfinished);
    const allowed = members.every((pod) => cluster.profiles.get(pod.schedulerName)?.rollback);
    if (members.length === 0 || !allowed || gangs.every((gang) => gang.isMetBy('bound', 'running', 'succeeded')))
      return this.close(gangs);

    // A named member that tutti has seen go without being bound is evidence enough. One that is there is read afresh.
    const evidence = [...named].flatMap((uid) => (cluster.pods.isWaiting(uid) ? cluster.pods.get(uid)! : []));
    const message = `gang ${describeGang(gangs[0]!.id)} was only partly bound, and ${why}`;
    const acted = committer.rollBack(members, message, evidence.length > 0 ? evidence : undefined);
    this.#open.get(unfinished)?.();
    this.#open.delete(unfinished);
    for (const gang of gangs) {
      gang.rollingBack = true;
      cluster.gangs.touch(gang);
    }
    turns.after(acted, (deleted) => {
      for (const gang of gangs) {
        gang.rollingBack = false;
        backoffs.failed(gang.id, false);
      }
      this.close(gangs);
      if (!deleted) return this.open(gangs, unfinished.commitId, evidence, members);
      log.error('Rolled back an unfinished commit', { cause: message, pods: members.length });
      observer.gangCommitted('rolled_back', members.length, 0);
      this.rolledBack(members, message);
    });
  }
}
