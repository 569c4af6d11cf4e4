// The queue and the planner alone. Each unit gets one turn, so that a batch has one right answer.
import { onTestFinished } from 'vitest';
import { Cluster } from '../../src/cluster/cluster.js';
import { Engine } from '../../src/engine/engine.js';
import { KINDS } from '../../src/model/kinds.js';
import { defaultProfile, defaultSettings } from '../../src/model/settings.js';
import { Planner } from '../../src/plan/planner.js';
import { Backoffs } from '../../src/queue/backoffs.js';
import { Line } from '../../src/queue/line.js';
import { Units } from '../../src/queue/units.js';
import { silentLog } from '../../src/runtime/log.js';
import { blindObserver } from '../../src/runtime/observer.js';
import { VirtualClock } from '../../src/sim/clock.js';

export const plainProfile = (settings = {}) => ({ ...defaultProfile(), packing: 'none' as const, ...settings });

export class Planning {
  /** How many batches have gone to the workers. */
  hops = 0;
  cluster;
  planner;
  #line;
  #units;

  constructor(profile = plainProfile(), workers = 0) {
    const engine = new Engine({ workers, visitsPerHop: 1, log: { ...silentLog, verbose: () => this.hops++ } });
    onTestFinished(() => engine.close());
    const [clock, settings] = [new VirtualClock(), defaultSettings([profile])];
    this.cluster = new Cluster(engine, clock, settings);
    this.planner = new Planner(this.cluster);
    this.#line = new Line(this.cluster, blindObserver, () => true);
    this.#units = new Units(this.cluster, this.#line, new Backoffs(clock, settings));
    for (const source of this.cluster.sources) source.setAvailability('ready');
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
    this.cluster.settle();
    this.#units.refresh();
    await this.planner.prepare(this.#line.ready.peek(64));
    for (let unit; (unit = this.#line.ready.take());) {
      const decision = await this.planner.plan(unit);
      this.#line.remove(unit.key);
      if (decision.result !== 'start')
        for (const { name } of unit.pods) outcomes.set(name, { message: decision.wait.message });
      for (const { pod, site } of decision.seats ?? []) {
        this.cluster.pods.assume(pod.uid, site);
        outcomes.set(pod.name, { node: site.node.name });
      }
    }
    return outcomes;
  }

  #sourceOf(object) {
    return this.cluster.sources.find(
      ({ kind }) => KINDS[kind].kind === object.kind && KINDS[kind].apiVersions.includes(object.apiVersion),
    );
  }

  #keyOf(object) {
    return this.#sourceOf(object).keyOf(object);
  }
}
