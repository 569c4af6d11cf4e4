import type { Cache } from '../cache/cache.js';
import type { Topic } from '../cache/signals.js';
import type { NodeInfo } from '../cache/nodes.js';
import type { Pod, Shape } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import type { Observer } from '../runtime/observer.js';
import { ActiveQueue } from './active-queue.js';

/** What could let a parked unit start. Its own key is always one of its topics. */
export interface Wake {
  readonly topics: readonly Topic[];
  /** Room freed on a node that takes one of its pods, or on any node at all. */
  readonly room?: 'fitting' | 'any' | undefined;
  readonly at?: number | undefined;
}

type Place = 'active' | 'backoff' | 'unschedulable';

interface Entry {
  readonly unit: Unit;
  attempts: number;
  place: Place;
  wake: Wake | undefined;
  cancelTimer: (() => void) | undefined;
}

/** How far failed attempts may outnumber starts before wake-ups are held back, so that new work gets its turn. */
const MAX_DEBT = 256;

/** Room that is not enough for a unit may still change why it waits. It is told in time, the later the more there are. */
const RETELL_MS = 3000;
const RETELL_MS_PER_POD = 10;

/** Every unit that waits: ready to be tried, or parked until something changes that could help it. */
export class SchedulingQueue {
  readonly ready: ActiveQueue;
  readonly podsIn: Record<Place, number> = { active: 0, backoff: 0, unschedulable: 0 };
  readonly #cache: Cache;
  readonly #observer: Observer;
  readonly #mayFit: (pod: Pod, nodeInfo: NodeInfo) => boolean;
  readonly #entries = new Map<string, Entry>();
  readonly #byTopic = new Map<Topic, Set<Entry>>();
  readonly #wantRoom = new Set<Entry>();
  /** Those of `#wantRoom` that have been passed over for some. */
  readonly #outdated = new Set<Entry>();
  #cancelRetelling: (() => void) | undefined;
  #debt = 0;

  constructor(cache: Cache, observer: Observer, mayFit: (pod: Pod, nodeInfo: NodeInfo) => boolean) {
    this.#cache = cache;
    this.#observer = observer;
    this.#mayFit = mayFit;
    this.ready = new ActiveQueue(cache.quotas);
  }

  get(key: string): Unit | undefined {
    return this.#entries.get(key)?.unit;
  }

  units(): Unit[] {
    return Array.from(this.#entries.values(), ({ unit }) => unit);
  }

  /** Adds a unit, in place of any with the same key. */
  put(unit: Unit): void {
    const attempts = this.#entries.get(unit.key)?.attempts ?? 0;
    this.remove(unit.key);
    const entry: Entry = { unit, attempts, place: 'active', wake: undefined, cancelTimer: undefined };
    this.#entries.set(unit.key, entry);
    this.podsIn.active += unit.pods.length;
    if (unit.notBefore > this.#cache.clock.now())
      return this.#park(entry, 'backoff', { topics: [], at: unit.notBefore });
    this.ready.add(unit);
    this.#observer.enqueued('active', 'PodAdd', unit.pods.length);
  }

  remove(key: string): void {
    const entry = this.#entries.get(key);
    if (!entry) return;
    this.#unpark(entry);
    this.ready.delete(entry.unit);
    this.podsIn.active -= entry.unit.pods.length;
    this.#entries.delete(key);
  }

  /** The unit taken from `ready` has started. Returns how many attempts that took. */
  started({ key }: Unit): number {
    const { attempts } = this.#entries.get(key)!;
    this.remove(key);
    this.#debt = Math.max(0, this.#debt - 1);
    return attempts + 1;
  }

  /** The unit taken from `ready` could not start. */
  park({ key }: Unit, wake: Wake): void {
    const entry = this.#entries.get(key)!;
    entry.attempts++;
    this.#debt++;
    this.#park(entry, 'unschedulable', wake);
  }

  /** Makes ready the units that the signals raised so far could help. */
  wake(): void {
    if (this.ready.size === 0) this.#debt = 0;
    if (this.#debt > MAX_DEBT) return;
    const { topics, freed } = this.#cache.signals.take();
    for (const topic of topics) {
      const named = this.#entries.get(topic);
      if (named?.place === 'unschedulable') this.#activate(named, 'ClusterChange');
      for (const entry of this.#byTopic.get(topic) ?? []) this.#activate(entry, 'ClusterChange');
    }
    if (freed.size === 0 || this.#wantRoom.size === 0) return;

    const nodes = [...freed].filter(({ node }) => node);
    const codes = new Map<Shape, boolean>();
    const fits = (pod: Pod): boolean => {
      if (!codes.has(pod.shape))
        codes.set(
          pod.shape,
          nodes.some((nodeInfo) => this.#mayFit(pod, nodeInfo)),
        );
      return codes.get(pod.shape)!;
    };
    this.#cache.reservations.viewAs(undefined);
    for (const entry of this.#wantRoom) {
      if (entry.wake!.room === 'any' || entry.unit.pods.some(fits)) this.#activate(entry, 'AssignedPodDelete');
      else this.#outdated.add(entry);
    }
    if (this.#outdated.size > 0) this.#cancelRetelling ??= this.#retellLater();
  }

  stop(): void {
    for (const entry of this.#entries.values()) entry.cancelTimer?.();
    this.#cancelRetelling?.();
  }

  #retellLater(): () => void {
    const { clock, signals } = this.#cache;
    return clock.after(RETELL_MS + RETELL_MS_PER_POD * this.podsIn.unschedulable, () => {
      this.#cancelRetelling = undefined;
      for (const entry of this.#outdated) this.#activate(entry, 'AssignedPodDelete');
      signals.onRaised();
    });
  }

  #park(entry: Entry, place: Place, wake: Wake): void {
    const { clock, signals } = this.#cache;
    this.#move(entry, place);
    this.#observer.enqueued(place, 'ScheduleAttemptFailure', entry.unit.pods.length);
    entry.wake = wake;
    for (const topic of wake.topics) this.#byTopic.set(topic, (this.#byTopic.get(topic) ?? new Set()).add(entry));
    if (wake.room) this.#wantRoom.add(entry);
    if (wake.at === undefined) return;
    entry.cancelTimer = clock.after(wake.at - clock.now(), () => {
      this.#activate(entry, 'BackoffComplete');
      signals.onRaised();
    });
  }

  #activate(entry: Entry, event: string): void {
    this.#unpark(entry);
    this.ready.add(entry.unit);
    this.#observer.enqueued('active', event, entry.unit.pods.length);
  }

  #unpark(entry: Entry): void {
    if (!entry.wake) return;
    for (const topic of entry.wake.topics) {
      const entries = this.#byTopic.get(topic);
      if (entries?.delete(entry) && entries.size === 0) this.#byTopic.delete(topic);
    }
    this.#wantRoom.delete(entry);
    this.#outdated.delete(entry);
    entry.cancelTimer?.();
    entry.wake = entry.cancelTimer = undefined;
    this.#move(entry, 'active');
  }

  #move(entry: Entry, place: Place): void {
    this.podsIn[entry.place] -= entry.unit.pods.length;
    this.podsIn[(entry.place = place)] += entry.unit.pods.length;
  }
}
