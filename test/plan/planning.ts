// The queue and the planner alone. Each unit gets one turn, so that a batch has one right answer.
import { onTestFinished } from 'vitest';
import { Cache } from '../../src/cache/cache.js';
import { Engine } from '../../src/engine/engine.js';
import { KINDS } from '../../src/model/kinds.js';
import { defaultProfile, defaultSettings } from '../../src/model/settings.js';
import { Planner } from '../../src/plan/planner.js';
import { Backoffs } from '../../src/queue/backoffs.js';
import { SchedulingQueue } from '../../src/queue/scheduling-queue.js';
import { Units } from '../../src/queue/units.js';
import { EventLoop } from '../../src/runtime/event-loop.js';
import { silentLog } from '../../src/runtime/log.js';
import { blindObserver } from '../../src/runtime/observer.js';
import { VirtualClock } from '../../src/sim/clock.js';

export const plainProfile = (settings = {}) => ({ ...defaultProfile(), packing: 'none' as const, ...settings });

export class Planning {
  /** How many batches have gone to the workers. */
  hops = 0;
  cache;
  planner;
  #queue;
  #units;

  constructor(profile = plainProfile(), workers = 0) {
    const engine = new Engine({ workers, visitsPerHop: 1, log: { ...silentLog, verbose: () => this.hops++ } });
    onTestFinished(() => engine.close());
    const [clock, settings] = [new VirtualClock(), defaultSettings([profile])];
    this.cache = new Cache(engine, clock, settings);
    this.planner = new Planner(this.cache);
    this.#queue = new SchedulingQueue(this.cache, new EventLoop(clock, async () => {}), blindObserver, () => ({
      passesCohort: () => true,
      passes: () => true,
      isCrossed: () => true,
    }));
    this.#units = new Units(this.cache, this.#queue, new Backoffs(clock, settings));
    for (const source of this.cache.sources) source.setAvailability('ready');
  }

  put(objects) {
    for (const object of objects) this.#sourceOf(object).put(this.#keyOf(object), this.#sourceOf(object).parse(object));
    return this;
  }

  remove(objects) {
    for (const object of objects) this.#sourceOf(object).put(this.#keyOf(object), undefined);
    return this;
  }

  /** Plans what waits, in one round. By each pod's name, gives its node or the message that it waits with. */
  async drain() {
    const outcomes = new Map<string, { node: string } | { message: string }>();
    this.cache.settle();
    this.#units.refresh();
    await this.planner.prepare(this.#queue.active.peek(64));
    for (let unit; (unit = this.#queue.active.take());) {
      const decision = await this.planner.plan(unit);
      this.#queue.remove(unit.key);
      if (decision.result !== 'start')
        for (const { name } of unit.pods) outcomes.set(name, { message: decision.status.message });
      for (const placement of decision.placements ?? []) {
        const { pod, nodeInfo } = placement;
        this.cache.pods.assume(placement);
        outcomes.set(pod.name, { node: nodeInfo.node.name });
      }
    }
    return outcomes;
  }

  #sourceOf(object) {
    return this.cache.sources.find(
      ({ kind }) => KINDS[kind].kind === object.kind && KINDS[kind].apiVersions.includes(object.apiVersion),
    );
  }

  #keyOf(object) {
    return this.#sourceOf(object).keyOf(object);
  }
}
