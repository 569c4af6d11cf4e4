import type { Cache } from '../cache/cache.js';
import type { NodeInfo } from '../cache/nodes.js';
import { sizeOf, type Unit } from '../model/unit.js';
import type { EventLoop } from '../runtime/event-loop.js';
import type { Observer } from '../runtime/observer.js';
import { MultiMap } from '../util/multimap.js';
import { ActiveQueue } from './active-queue.js';
import { type Hint, type HintEvent, SCREENED, UNSCREENED } from './hint.js';

type Place = 'active' | 'backoff' | 'unschedulable';

interface Entry {
  readonly unit: Unit;
  attempts: number;
  place: Place;
  /** From its last attempt. */
  hint: Hint;
  cancelTimer: (() => void) | undefined;
}

/** Given the nodes on which room has come free, makes a cheap test that fails only units that an attempt would not help. */
type MakeScreen = (freed: ReadonlySet<NodeInfo>) => { passes(unit: Unit, hint: Hint): boolean };

/** How far failed attempts may outnumber starts before events are held back, so that new work gets its turn. */
const MAX_DEBT = 256;

/** Units that a screen has skipped are tried after 3 s, plus 10 ms for each unschedulable pod, to refresh their messages. */
const REFRESH_MS = 3000;
const REFRESH_MS_PER_POD = 10;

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
  /** Parked and offered units, by the events that they wait for. */
  readonly #byEvent = new MultiMap<HintEvent, Entry>();
  readonly #pending = new Set<HintEvent>();
  /** Active only for as long as they pass the screen: a better-ranked unit may take the room first. */
  readonly #offered = new Set<Entry>();
  readonly #offeredNodes = new Set<NodeInfo>();
  /** Parked units whose messages may be out of date, and those of them that are now due for a fresh one. */
  readonly #skipped = new Set<Entry>();
  readonly #volatile = new Set<Entry>();
  #due: Entry[] = [];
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
    events.on('roomFreed', (nodeInfo) => this.unoffered.add(nodeInfo));
    events.on('node', (after) => after && this.unoffered.add(nodes.named(after.name)!));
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
    const attempts = this.#entries.get(unit.key)?.attempts ?? 0;
    this.remove(unit.key);
    const entry: Entry = { unit, attempts, place: 'active', hint: NO_HINT, cancelTimer: undefined };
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
      if (!this.#offered.has(entry)) return unit;
      if ((screen ??= this.#makeScreen(this.#offeredNodes)).passes(unit, entry.hint)) {
        this.#forgetHint(entry);
        this.#observer.enqueued('active', 'AssignedPodDelete', sizeOf(unit));
        return unit;
      }
      // The room has gone, so most of the others will fail too, and that is cheaper to find out in one pass.
      for (const other of this.#offered)
        if (other === entry || !screen.passes(other.unit, other.hint)) this.#skip(other);
    }
    for (let entry; (entry = this.#due.pop());) {
      if (!this.#skipped.has(entry)) continue;
      this.#activate(entry, 'AssignedPodDelete');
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
    for (const { unit: other } of this.#byEvent.get(event) ?? [])
      if (this.active.compare(other, unit) < 0 && contends(other)) return true;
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

    const toScreen = new Set<Entry>();
    for (const event of this.#pending) {
      const screened = (SCREENED as readonly HintEvent[]).includes(event);
      for (const entry of this.#byEvent.get(event) ?? []) {
        if (!screened || !entry.hint.lacks)
          this.#activate(entry, event === 'roomFreed' ? 'AssignedPodDelete' : 'ClusterChange');
        else toScreen.add(entry);
      }
    }
    this.#pending.clear();
    const screen = toScreen.size > 0 ? this.#makeScreen(this.#offeredNodes) : undefined;
    for (const entry of toScreen) {
      if (entry.place === 'active') continue;
      if (screen!.passes(entry.unit, entry.hint)) {
        this.#offered.add(entry);
        this.#move(entry, 'active');
        this.active.add(entry.unit);
      } else if (entry.hint.lacks === 'room') this.#skip(entry);
    }
  }

  #skip(entry: Entry): void {
    if (this.#offered.delete(entry)) {
      this.active.delete(entry.unit);
      this.#move(entry, 'unschedulable');
    }
    this.#skipped.add(entry);
    this.#refreshLater(false);
  }

  #refreshLater(volatileToo: boolean): void {
    if (this.#refresh) return void (this.#refresh.volatileToo ||= volatileToo);
    const refresh = (this.#refresh = { volatileToo });
    this.#loop.later(REFRESH_MS + REFRESH_MS_PER_POD * this.podsIn.unschedulable, () => {
      this.#refresh = undefined;
      if (refresh.volatileToo) for (const entry of this.#volatile) this.#skipped.add(entry);
      this.#due = [...this.#skipped].sort((a, b) => this.active.compare(b.unit, a.unit));
    });
  }

  #park(entry: Entry, place: Place, hint: Hint): void {
    this.#move(entry, place);
    this.#observer.enqueued(place, 'ScheduleAttemptFailure', sizeOf(entry.unit));
    entry.hint = hint;
    if (hint.isVolatile) this.#volatile.add(entry);
    for (const event of hint.events) this.#byEvent.file(event, entry, 1);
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
    for (const event of entry.hint.events) this.#byEvent.file(event, entry, -1);
    this.#offered.delete(entry);
    this.#skipped.delete(entry);
    this.#volatile.delete(entry);
    entry.cancelTimer?.();
    entry.cancelTimer = undefined;
    entry.hint = NO_HINT;
  }

  #move(entry: Entry, place: Place): void {
    this.podsIn[entry.place] -= sizeOf(entry.unit);
    this.podsIn[(entry.place = place)] += sizeOf(entry.unit);
  }
}
