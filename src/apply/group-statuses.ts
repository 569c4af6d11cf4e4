import type { Gang } from '../cache/gang.js';
import type { PodGroup } from '../model/gang.js';
import { quote } from '../model/raw.js';
import type { GroupProgress } from '../report/progress.js';
import { isWhole } from '../queue/need.js';
import type { Cache } from '../cache/cache.js';
import type { Effects } from './effects.js';
import { QueueStatuses } from './queue-statuses.js';

/** Tells the reporter how each of tutti's groups is doing. */
export class GroupStatuses {
  readonly #effects: Effects;
  readonly #cache: Cache;
  readonly #standsInForVolcano: boolean;
  /** The group last reported for each gang, to be forgotten when it goes. */
  readonly #reported = new WeakMap<Gang, PodGroup>();
  readonly #queues: QueueStatuses | undefined;

  constructor(effects: Effects, cache: Cache) {
    this.#effects = effects;
    this.#cache = cache;
    this.#standsInForVolcano = [...cache.profiles.values()].some((profile) => profile.standsInForVolcano);
    this.#queues = this.#standsInForVolcano ? new QueueStatuses(effects, cache) : undefined;
  }

  flush(): void {
    const { reporter } = this.#effects;
    const cache = this.#cache;
    this.#queues?.flush();
    const gangs = [...cache.gangs.progressed];
    cache.gangs.progressed.clear();
    for (const gang of gangs) {
      const { group } = gang;
      const before = this.#reported.get(gang);
      // A podless Volcano group does not say which scheduler it is for.
      const ours = gang.ours || (gang.size === 0 && group?.kind === 'volcanoGroup' && this.#standsInForVolcano);
      if (before && (before.uid !== group?.uid || !ours)) reporter.forget(before.uid);
      // What the last leader wrote of a waiting gang stands until this one has tried it, which brings it back here.
      const waits = gang.size === 0 ? !gang.admitted : gang.waiting.size > 0 && !isWhole(gang);
      const untried = !before && group?.status && waits && !gang.wait;
      if (group && ours && !untried) this.#report(gang, group);
    }
  }

  #report(gang: Gang, group: PodGroup): void {
    const { running, succeeded, failed, leaving } = gang.count;
    this.#reported.set(gang, group);
    // A group whose pods exist needs no admission, so its phase only says whether its queue is what holds it up.
    const awaitsQueue = gang.wait ? gang.wait.reason === 'WaitingForQueue' : gang.waiting.size > 0 && !isWhole(gang);
    if (gang.size > 0 && !awaitsQueue) gang.admittedGroup = group.uid;
    this.#effects.reporter.group(group, {
      members: gang.size - leaving,
      bound: gang.live,
      running,
      succeeded,
      failed,
      started: gang.started,
      admitted: gang.admitted,
      owner: gang.anyMember?.controller?.name,
      wait: gang.wait,
      warning: this.#warningFor(gang, group),
    });
  }

  #warningFor(gang: Gang, { spec: { priorityClassName } }: PodGroup): GroupProgress['warning'] {
    const { priorityClasses, profiles } = this.#cache;
    if (!priorityClassName || priorityClasses.availability !== 'ready' || priorityClasses.items.has(priorityClassName))
      return undefined;
    return {
      message: `PriorityClass ${quote(priorityClassName)} does not exist, so each pod has its own priority.`,
      schedulerName: gang.anyMember?.schedulerName ?? [...profiles.keys()][0]!,
    };
  }
}
