import type { Source } from '../cache/store.js';
import type { Gang } from '../cache/gang.js';
import type { PodGroup } from '../model/gang.js';
import { isWhole } from '../queue/need.js';
import type { Parts } from '../loop/parts.js';

/** Tells the reporter how each of tutti's groups is doing. */
export class GroupStatuses {
  readonly #parts: Parts;
  readonly #standsInForVolcano: boolean;
  /** The group last reported for each gang, to be forgotten when it goes. */
  readonly #reported = new WeakMap<Gang, PodGroup>();
  readonly #volcanoQueues: Source;
  #madeQueues = false;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#volcanoQueues = parts.cache.sources.find(({ kind }) => kind === 'volcanoQueue')!;
    this.#standsInForVolcano = [...parts.cache.profiles.values()].some((profile) => profile.standsInForVolcano);
  }

  flush(): void {
    const { cache, reporter } = this.#parts;
    const served = this.#standsInForVolcano && this.#volcanoQueues.availability === 'ready';
    if (served && !this.#madeQueues) reporter.ensureVolcanoQueues();
    this.#madeQueues = served;

    // Oldest first, because each group that is admitted counts against those after it.
    const gangs = [...cache.gangs.progressed].sort((a, b) => (a.group?.createdAt ?? 0) - (b.group?.createdAt ?? 0));
    cache.gangs.progressed.clear();
    for (const gang of gangs) {
      const { group } = gang;
      const before = this.#reported.get(gang);
      // A podless Volcano group does not say which scheduler it is for.
      const ours = gang.ours || (gang.size === 0 && group?.kind === 'volcanoGroup' && this.#standsInForVolcano);
      if (before && (before.uid !== group?.uid || !ours)) reporter.forget(before.uid);
      // What the last leader wrote of a waiting gang stands until this one has tried it, which brings it back here.
      const untried = !before && group?.status && gang.waiting.size > 0 && !gang.wait && !isWhole(gang);
      if (group && ours && !untried) this.#report(gang, group);
    }
  }

  #report(gang: Gang, group: PodGroup): void {
    const { running, succeeded, failed, leaving } = gang.count;
    this.#reported.set(gang, group);
    this.#parts.reporter.group(group, {
      members: gang.size - leaving,
      bound: gang.live,
      running,
      succeeded,
      failed,
      started: gang.started,
      admitted: group.kind !== 'volcanoGroup' || this.#parts.cache.quotas.admit(gang),
      owner: gang.anyMember?.controller?.name,
      wait: gang.wait,
    });
  }
}
