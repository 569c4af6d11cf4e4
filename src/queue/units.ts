import type { Cache } from '../cache/cache.js';
import type { Gang } from '../cache/gang.js';
import { withNodeGroups } from '../cache/quota/node-groups.js';
import type { GangId } from '../model/gang.js';
import { describeGang } from '../model/group.js';
import { LARGEST_LINK_SET } from '../model/limits.js';
import type { Unit } from '../model/unit.js';
import type { Backoffs } from './backoffs.js';
import type { SchedulingQueue } from './scheduling-queue.js';
import { Backlinks, LinkSets } from '../cache/links.js';
import { hasStarted, isInDoubt, isWhole, specProblem } from './need.js';
import { Subgroups } from './subgroups.js';
import { admissionUnit, gangUnit, loneUnit } from './unit-builder.js';

const LARGE_GANG = 64;

/** Keeps the queue in step with the pods and gangs that wait. */
export class Units {
  readonly #cache: Cache;
  readonly #queue: SchedulingQueue;
  readonly #backoffs: Backoffs;
  readonly #subgroups: Subgroups;
  readonly #backlinks = new Backlinks();
  /** The gangs of the unit that each gang was last put in. The first is the unit's key. */
  readonly #queuedWith = new Map<GangId, readonly GangId[]>();
  /** Gangs whose waiting members are in the queue one by one. */
  readonly #whole = new WeakSet<Gang>();
  readonly #behind = new WeakSet<Gang>();
  readonly #dropped: string[] = [];

  constructor(cache: Cache, queue: SchedulingQueue, backoffs: Backoffs) {
    this.#cache = cache;
    this.#queue = queue;
    this.#backoffs = backoffs;
    this.#subgroups = new Subgroups(cache);
    cache.events.on('group', (gang) => gang.waiting.forEach(({ uid }) => cache.pods.changed.add(uid)));
  }

  /** Returns the keys of the units that have left the queue without starting. With `lazily`, see `catchUp`. */
  refresh(lazily = false): string[] {
    const { gangs, pods } = this.#cache;
    if (lazily)
      for (const gang of gangs.changed)
        if (this.#isArriving(gang) && gangs.changed.delete(gang)) this.#behind.add(gang);
    if (gangs.changed.size > 0) this.#refreshGangs();
    for (const uid of pods.changed) {
      const pod = pods.isWaiting(uid) ? pods.get(uid) : undefined;
      const gang = pod && gangs.of(pod);
      const alone = pod && (!gang || this.#whole.has(gang)) && loneUnit(this.#cache, pod, this.#backoffs.until(uid));
      const unit = alone && gang ? this.#subgroups.unitFor(gang, alone) : alone;
      if (unit) this.#queue.put(withNodeGroups(this.#cache, unit));
      else this.#drop(uid);
    }
    pods.changed.clear();
    return this.#dropped.splice(0);
  }

  /**
   * A large gang's unit is not built again for each member that arrives, but when its turn comes. Returns whether this
   * is such a unit, which has then been replaced.
   */
  catchUp({ key }: Unit): boolean {
    const gang = this.#cache.gangs.get(key);
    if (!gang || !this.#behind.has(gang)) return false;
    this.#cache.gangs.changed.add(gang);
    this.#refreshGangs();
    return true;
  }

  #isArriving(gang: Gang): boolean {
    const { size, waiting, spec } = gang;
    if (size < LARGE_GANG || size !== waiting.size || !spec || size >= spec.minimum || spec.links.length > 0)
      return false;
    const unit = this.#queue.get(gang.id);
    return unit?.blocked !== undefined && unit.notBefore > this.#cache.clock.now();
  }

  #refreshGangs(): void {
    const { gangs } = this.#cache;
    const ids = new Set(Array.from(gangs.changed, ({ id }) => id));
    for (const gang of gangs.changed) this.#behind.delete(gang);
    gangs.changed.clear();
    const oldKeys = new Set<string>();
    for (const id of ids) {
      gangs.get(id)?.review();
      for (const other of this.#backlinks.update(id, gangs.get(id))) ids.add(other);
      const unit = this.#queuedWith.get(id);
      this.#queuedWith.delete(id);
      if (!unit || oldKeys.has(unit[0]!)) continue;
      oldKeys.add(unit[0]!);
      for (const other of unit) ids.add(other);
    }
    const linkSets = new LinkSets(gangs, (other) => !hasStarted(other) && !isInDoubt(other) && !other.unfinished);
    for (const id of ids) {
      const gang = gangs.get(id);
      if (gang && !this.#queuedWith.has(id)) this.#enqueue(gang, linkSets);
    }
    for (const key of oldKeys) if (this.#queuedWith.get(key)?.[0] !== key) this.#drop(key);
  }

  #enqueue(gang: Gang, linkSets: LinkSets): void {
    const cache = this.#cache;
    const admission = gang.size === 0 ? admissionUnit(cache, gang) : undefined;
    if (admission) {
      this.#queuedWith.set(gang.id, admission.names);
      return this.#queue.put(admission);
    }
    const whole = isWhole(gang) && !specProblem(cache, gang);
    this.#setWhole(gang, whole);
    if (whole) gang.debounce.end();
    for (const uid of this.#subgroups.update(gang, whole)) cache.pods.changed.add(uid);
    if (whole || gang.waiting.size === 0) gang.wait = undefined;
    if (whole || gang.waiting.size === 0 || isInDoubt(gang) || gang.rollingBack) return;

    const together = gang.unfinished?.gangs ?? (gang.started ? [gang] : linkSets.of(gang));
    const message = `gang ${describeGang(gang.id)} is linked to more than the limit of ${LARGEST_LINK_SET} gangs`;
    const unit = gangUnit(
      cache,
      this.#backoffs,
      together ?? [gang],
      together ? undefined : { reason: 'Invalid', message },
    )!;
    for (const member of together ?? []) this.#setWhole(member, false);
    for (const id of unit.names) this.#queuedWith.set(id, unit.names);
    this.#queue.put(withNodeGroups(cache, unit));
  }

  #setWhole(gang: Gang, whole: boolean): void {
    if (whole === this.#whole.has(gang)) return;
    if (whole) this.#whole.add(gang);
    else this.#whole.delete(gang);
    for (const uid of gang.waiting.keys()) this.#cache.pods.changed.add(uid);
  }

  #drop(key: string): void {
    if (!this.#queue.get(key)) return;
    this.#queue.remove(key);
    this.#dropped.push(key);
  }
}
