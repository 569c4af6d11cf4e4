// The benchmarks import dist/, which is what ships. tsx would wrap src/'s closures in calls that name them.
import { Cache } from '../dist/cache/cache.js';
import { Engine } from '../dist/engine/engine.js';
import { type ApiObject, KINDS } from '../dist/model/kinds.js';
import { featuresOf } from '../dist/model/features.js';
import { defaultProfile, defaultSettings } from '../dist/model/settings.js';
import type { Node, Pod } from '../dist/model/types.js';
import type { Unit } from '../dist/model/unit.js';
import { Planner } from '../dist/plan/planner.js';
import { Preemptor } from '../dist/plan/preemption/preemptor.js';
import { Backoffs } from '../dist/queue/backoffs.js';
import { SchedulingQueue } from '../dist/queue/scheduling-queue.js';
import { Units } from '../dist/queue/units.js';
import { EventLoop } from '../dist/runtime/event-loop.js';
import { blindObserver } from '../dist/runtime/observer.js';
import { VirtualClock } from '../dist/sim/clock.js';
import type { Placed } from './validity.js';

/** As in the scheduler's loop. */
const ROUND_UNITS = 64;

/** A ledger and a planner with no API server, on which the same units can be planned again and again. */
export class Stage {
  readonly cache: Cache;
  readonly planner: Planner;
  readonly preemptor: Preemptor;
  readonly #queue: SchedulingQueue;
  readonly #units: Units;

  constructor(objects: readonly ApiObject[], workers = 0, profile = defaultProfile()) {
    const [clock, settings] = [new VirtualClock(), defaultSettings([profile])];
    this.cache = new Cache(new Engine({ workers }), clock, settings);
    // The arithmetic of the kube-scheduler that the races run against.
    this.cache.setFeatures(featuresOf(34));
    this.planner = new Planner(this.cache);
    this.preemptor = new Preemptor(this.planner);
    this.#queue = new SchedulingQueue(this.cache, new EventLoop(clock, async () => {}), blindObserver, () => ({
      passesCohort: () => true,
      passes: () => true,
      isCrossed: () => true,
    }));
    this.#units = new Units(this.cache, this.#queue, new Backoffs(clock, settings));
    for (const source of this.cache.sources) source.setAvailability('ready');
    this.#apply(objects, true);
  }

  get nodes(): Node[] {
    return [...this.cache.nodeStore.items.values()];
  }

  get running(): Pod[] {
    return [...this.cache.pods.all()].filter(({ nodeName }) => nodeName);
  }

  /** Calls `use` with the units that these objects make, in queue order, and then takes the objects away. */
  async withUnits<T>(objects: readonly ApiObject[], use: (units: Unit[]) => Promise<T>): Promise<T> {
    this.#apply(objects, true);
    const result = await use(this.#queue.active.peek(Infinity));
    this.#apply(objects, false);
    return result;
  }

  /** Plans the units in rounds, each on top of those before it, and then undoes it all. */
  async plan(units: readonly Unit[], chargeLast = false): Promise<Placed[]> {
    const tx = this.planner.begin();
    for (const [index, unit] of units.entries()) {
      tx.flush();
      if (index % ROUND_UNITS === 0) {
        this.cache.settle();
        await this.planner.prepare(units.slice(index, index + ROUND_UNITS));
      }
      const decision = await this.planner.plan(unit);
      if (decision.result === 'start') for (const { pod, nodeInfo } of decision.placements) tx.place(pod, nodeInfo);
    }
    if (chargeLast) tx.flush();
    const placed = tx.placements.map(({ pod, nodeInfo }) => ({ pod, node: nodeInfo.name }));
    tx.rollback();
    return placed;
  }

  close(): Promise<void> {
    return this.cache.engine.close();
  }

  #apply(objects: readonly ApiObject[], present: boolean): void {
    const sources = new Map(
      this.cache.sources.map((source) => [KINDS[source.kind].apiVersions[0] + KINDS[source.kind].kind, source]),
    );
    for (const object of objects) {
      const source = sources.get(`${object.apiVersion}${object.kind}`)!;
      source.put(source.keyOf(object), present ? source.parse(object) : undefined);
    }
    this.cache.settle();
    this.#units.refresh();
  }
}
