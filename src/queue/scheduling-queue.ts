import type { Cache } from '../cache/cache.js';
import type { NodeInfo } from '../cache/nodes.js';
import type { Pod } from '../model/types.js';
import { sizeOf, type Unit } from '../model/unit.js';
import type { EventLoop } from '../runtime/event-loop.js';
import type { Observer } from '../runtime/observer.js';
import { ActiveQueue } from './active-queue.js';
import { type Cohort, Cohorts, placeIn } from './cohorts.js';
import { type Hint, type HintEvent, SCREENED, type Screening, UNSCREENED } from './hint.js';

type Place = 'active' | 'backoff' | 'unschedulable';

interface Entry {
  readonly unit: Unit;
  readonly queuedAt: number;
  attempts: number;
  /** Its message is not refreshed before then. */
  freshUntil: number;
  cancelRefresh: (() => void) | undefined;
  place: Place;
  /** From its last attempt. */
  hint: Hint;
  cohort: Cohort | undefined;
  cancelTimer: (() => void) | undefined;
}

/** Is given the nodes on which room has come free. */
type MakeScreen = (freed: ReadonlySet<NodeInfo>) => Screening;

/** How far failed attempts may outnumber starts before events are held back, so that new work gets its turn. */
const MAX_DEBT = 256;

/** Units that a screen has skipped are tried after 3 s, plus 10 ms for each unschedulable pod, to refresh their messages. */
const REFRESH_MS = 3000;
const REFRESH_MS_PER_POD = 10;

/**
 * Once a unit has waited `PROMPT_MS`, a refresh is put off by as long as it has waited beyond that. The cause of a long
 * wait flickers as room comes and goes, and each flicker would be a write for every pod.
 */
const PROMPT_MS = 600_000;
const LONGEST_STALE_MS = 86_400_000;
/** With more pods than this come or gone, every constrained unit is taken to be affected. */
const MAX_MOVED = 256;
const NO_HINT: Hint = { events: [] };

/** Every unit that waits: active, or parked until an event that its hint names. */
export class SchedulingQueue {
  readonly active: ActiveQueue;
  readonly podsIn: Record<Place, number> = { active: 0, backoff: 0, unschedulable: 0 };
  /** Nodes with freed room that the parked units have not been offered yet. */
  readonly unoffered = new Set<NodeInfo>();
  readonly #cache: Cache;
  readonly #loop: EventLoop;
  readonly #observer: Observer;
  readonly #makeScreen: MakeScreen;
  readonly #entries = new Map<string, Entry>();
  /** Parked and offered units. */
  readonly #cohorts = new Cohorts();
  readonly #pending = new Set<HintEvent>();
  readonly #moved = new Set<Pod>();
  /** One unit of a cohort at a time, active only for as long as it passes the screen: a better one may take the room. */
  readonly #offered = new Map<Cohort, Entry>();
  readonly #offeredNodes = new Set<NodeInfo>();
  /** Parked units whose messages may be out of date, and those that are now due for a fresh one. */
  readonly #skipped = new Set<Cohort>();
  readonly #volatile = new Set<Entry>();
  #due: { readonly entry: Entry; readonly hint: Hint }[] = [];
  readonly #postponed = new Set<string>();
  #refresh: { volatileToo: boolean } | undefined;
  #debt = 0;

  constructor(cache: Cache, loop: EventLoop, observer: Observer, makeScreen: MakeScreen) {
    this.#cache = cache;
    this.#loop = loop;
    this.#observer = observer;
    this.#makeScreen = makeScreen;
    this.active = new ActiveQueue(cache.quotas);
    const { events, nodes } = cache;
    for (const event of [...SCREENED, ...UNSCREENED]) events.on(event, () => this.#pending.add(event));
    for (const event of ['assignedPod', 'reservation', 'demand', 'holdAged'] as const)
      events.on(event, () => this.#volatile.size > 0 && this.#refreshLater(true));
    events.on(
      'assignedPod',
      (pod) => this.#moved.size <= MAX_MOVED && this.#cohorts.byEvent.get('assignedPod') && this.#moved.add(pod),
    );
    events.on('roomFreed', (nodeInfo) => this.unoffered.add(nodeInfo));
    events.on('node', (after) => after && this.unoffered.add(nodes.named(after.name)!));
  }

  get size(): number {
    return this.#entries.size;
  }

  get hasWork(): boolean {
    return this.active.size + this.#due.length > 0;
  }

  get(key: string): Unit | undefined {
    return this.#entries.get(key)?.unit;
  }

  units(): Unit[] {
    return Array.from(this.#entries.values(), ({ unit }) => unit);
  }

  /** A guess at the next units to be tried. Most of those that were offered room never are. */
  upcoming(most: number): Unit[] {
    return this.#offered.size > 0 ? [] : this.active.peek(most);
  }

  /** Adds a unit, in place of any with the same key. */
  put(unit: Unit): void {
    const { attempts = 0, queuedAt = this.#cache.clock.now() } = this.#entries.get(unit.key) ?? {};
    this.remove(unit.key);
    const entry: Entry = {
      unit,
      queuedAt,
      attempts,
      freshUntil: 0,
      cancelRefresh: undefined,
      place: 'active',
      hint: NO_HINT,
      cohort: undefined,
      cancelTimer: undefined,
    };
    this.#entries.set(unit.key, entry);
    this.podsIn.active += sizeOf(unit);
    this.#cache.events.emit('unit', unit.key, unit);
    if (unit.notBefore > this.#cache.clock.now())
      return this.#park(entry, 'backoff', { events: [], at: unit.notBefore });
    this.active.add(unit);
    this.#observer.enqueued('active', 'PodAdd', sizeOf(unit));
  }

  remove(key: string): void {
    const entry = this.#entries.get(key);
    if (!entry) return;
    this.#forgetHint(entry);
    this.active.delete(entry.unit);
    this.podsIn[entry.place] -= sizeOf(entry.unit);
    this.#entries.delete(key);
    this.#cache.events.emit('unit', key, undefined);
  }

  /** Has an unschedulable unit tried again. */
  activate(key: string): void {
    const entry = this.#entries.get(key);
    if (entry && entry.hint !== NO_HINT && entry.place !== 'backoff') this.#activate(entry, 'ClusterChange');
  }

  /** The best-ranked unit that is worth an attempt. Follow it with `started`, `park` or `postpone`. */
  pop(): Unit | undefined {
    this.wake();
    for (let screen, unit; (unit = this.active.take());) {
      const entry = this.#entries.get(unit.key)!;
      const { cohort, hint } = entry;
      if (!cohort) return unit;
      screen ??= this.#makeScreen(this.#offeredNodes);
      if (screen.passesCohort(unit, hint) && screen.passes(unit, hint)) {
        this.#forgetHint(entry);
        this.#observer.enqueued('active', 'AssignedPodDelete', sizeOf(unit));
        return unit;
      }
      this.#offer(cohort, screen, placeIn(cohort, unit) + 1);
    }
    for (let due; (due = this.#due.pop());) {
      if (due.entry.hint !== due.hint) continue;
      this.#activate(due.entry, 'AssignedPodDelete');
      return this.active.take();
    }
    return undefined;
  }

  /** Returns how many attempts the unit took. */
  started({ key }: Unit): number {
    const { attempts } = this.#entries.get(key)!;
    this.remove(key);
    this.#debt = Math.max(0, this.#debt - 1);
    return attempts + 1;
  }

  park({ key }: Unit, hint: Hint): void {
    const entry = this.#entries.get(key)!;
    const now = this.#cache.clock.now();
    entry.freshUntil = now + Math.min(now - entry.queuedAt - PROMPT_MS, LONGEST_STALE_MS);
    entry.attempts++;
    this.#debt++;
    this.#park(entry, 'unschedulable', hint);
  }

  /** Parks a unit until the events that are held back have been passed on. */
  postpone(unit: Unit): void {
    this.park(unit, { events: [] });
    this.#postponed.add(unit.key);
  }

  /** Whether a better-ranked unit waits for this event and has not been told of it, because events are held back. */
  owes(event: 'roomFreed' | 'quotaFreed', unit: Unit, contends: (other: Unit) => boolean = () => true): boolean {
    if (!this.#pending.has(event) && !(event === 'roomFreed' && this.#pending.has('node'))) return false;
    for (const { units } of this.#cohorts.byEvent.get(event) ?? [])
      if (this.active.compare(units[0]!, unit) < 0 && contends(units[0]!)) return true;
    return false;
  }

  /** Activates the units that the events so far could help. */
  wake(): void {
    if (this.active.size === 0) this.#debt = 0;
    if (this.#debt > MAX_DEBT || this.#pending.size + this.#postponed.size === 0) return;
    for (const key of this.#postponed) this.activate(key);
    this.#postponed.clear();
    if (this.#offered.size === 0) this.#offeredNodes.clear();
    for (const nodeInfo of this.unoffered) this.#offeredNodes.add(nodeInfo);
    this.unoffered.clear();

    const toScreen = new Set<Cohort>();
    let screen: Screening | undefined;
    const getScreen = (): Screening => (screen ??= this.#makeScreen(this.#offeredNodes));
    for (const event of this.#pending) {
      const screened = (SCREENED as readonly HintEvent[]).includes(event);
      for (const cohort of this.#cohorts.byEvent.get(event) ?? []) {
        const { hint, units } = cohort;
        // A node that comes, goes or changes its labels can change what a constraint allows on any other.
        if (screened && hint.lacks && !(event === 'node' && hint.events.includes('assignedPod'))) toScreen.add(cohort);
        else if (
          event !== 'assignedPod' ||
          this.#moved.size > MAX_MOVED ||
          getScreen().isCrossed(units[0]!, this.#moved)
        )
          for (const { key } of units.toReversed())
            this.#activate(this.#entries.get(key)!, event === 'roomFreed' ? 'AssignedPodDelete' : 'ClusterChange');
      }
    }
    this.#pending.clear();
    this.#moved.clear();
    for (const cohort of toScreen) if (cohort.units.length > 0) this.#offer(cohort, getScreen(), 0);
  }

  /** Makes active the first of a cohort's units, from this place on, that passes the screen. */
  #offer(cohort: Cohort, screen: Screening | undefined, from: number): void {
    const { units, hint } = cohort;
    let at = units[from] && screen && !screen.passesCohort(units[from], hint) ? units.length : from;
    while (screen && at < units.length && !screen.passes(units[at]!, hint)) at++;
    if (hint.lacks === 'room' && (at > from || (screen && from > 0))) {
      this.#skipped.add(cohort);
      this.#refreshLater(false);
    }
    const [before, entry] = [this.#offered.get(cohort), units[at] && this.#entries.get(units[at]!.key)];
    if (before === entry) return;
    if (before) {
      this.active.delete(before.unit);
      this.#move(before, 'unschedulable');
    }
    if (!entry) return void this.#offered.delete(cohort);
    this.#offered.set(cohort, entry);
    this.#move(entry, 'active');
    this.active.add(entry.unit);
  }

  #refreshLater(volatileToo: boolean): void {
    if (this.#refresh) return void (this.#refresh.volatileToo ||= volatileToo);
    const refresh = (this.#refresh = { volatileToo });
    this.#loop.later(REFRESH_MS + REFRESH_MS_PER_POD * this.podsIn.unschedulable, () => {
      this.#refresh = undefined;
      const stale = new Set(this.#due.flatMap(({ entry, hint }) => (entry.hint === hint ? entry : [])));
      for (const { units } of this.#skipped) for (const { key } of units) stale.add(this.#entries.get(key)!);
      if (refresh.volatileToo) for (const entry of this.#volatile) stale.add(entry);
      this.#skipped.clear();
      const now = this.#cache.clock.now();
      this.#due = [];
      for (const entry of stale) {
        const due = { entry, hint: entry.hint };
        if (entry.freshUntil <= now) this.#due.push(due);
        else entry.cancelRefresh ??= this.#loop.later(entry.freshUntil - now, () => void this.#due.push(due));
      }
      this.#due.sort((a, b) => this.active.compare(b.entry.unit, a.entry.unit));
    });
  }

  #park(entry: Entry, place: Place, hint: Hint): void {
    this.#move(entry, place);
    this.#observer.enqueued(place, 'ScheduleAttemptFailure', sizeOf(entry.unit));
    entry.hint = hint;
    if (hint.isVolatile) this.#volatile.add(entry);
    if (hint.events.length > 0) entry.cohort = this.#cohorts.add(entry.unit, hint);
    if (hint.at === undefined) return;
    entry.cancelTimer = this.#loop.later(hint.at - this.#cache.clock.now(), () =>
      this.#activate(entry, 'BackoffComplete'),
    );
  }

  #activate(entry: Entry, event: string): void {
    if (entry.place !== 'active') this.active.add(entry.unit);
    this.#forgetHint(entry);
    this.#move(entry, 'active');
    this.#observer.enqueued('active', event, sizeOf(entry.unit));
  }

  #forgetHint(entry: Entry): void {
    if (entry.hint === NO_HINT) return;
    const { cohort, unit } = entry;
    if (cohort) {
      this.#cohorts.delete(cohort, unit);
      // The next in the cohort is screened when its turn comes.
      if (this.#offered.get(cohort) === entry && this.#offered.delete(cohort))
        this.#offer(cohort, undefined, placeIn(cohort, unit));
      if (cohort.units.length === 0) this.#skipped.delete(cohort);
    }
    entry.cohort = undefined;
    this.#volatile.delete(entry);
    entry.cancelTimer?.();
    entry.cancelRefresh?.();
    entry.cancelTimer = entry.cancelRefresh = undefined;
    entry.hint = NO_HINT;
  }

  #move(entry: Entry, place: Place): void {
    this.podsIn[entry.place] -= sizeOf(entry.unit);
    this.podsIn[(entry.place = place)] += sizeOf(entry.unit);
  }
}
