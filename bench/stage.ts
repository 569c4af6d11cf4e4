// The benchmarks import dist/, which is what ships. tsx would wrap src/'s closures in calls that name them.
import { Cluster } from '../dist/cluster/cluster.js';
import { Engine } from '../dist/engine/engine.js';
import { type ApiObject, KINDS } from '../dist/model/kinds.js';
import { defaultProfile, defaultSettings } from '../dist/model/settings.js';
import type { Node, Pod } from '../dist/model/types.js';
import type { Unit } from '../dist/model/unit.js';
import { Planner } from '../dist/plan/planner.js';
import { Preemptor } from '../dist/plan/preemption/preemptor.js';
import { Backoffs } from '../dist/queue/backoffs.js';
import { Line } from '../dist/queue/line.js';
import { Units } from '../dist/queue/units.js';
import { blindObserver } from '../dist/runtime/observer.js';
import { VirtualClock } from '../dist/sim/clock.js';
import type { Placed } from './validity.js';

/** As in the scheduler's loop. */
const ROUND_UNITS = 64;

/** A ledger and a planner with no API server, on which the same units can be planned again and again. */
export class Stage {
  readonly cluster: Cluster;
  readonly planner: Planner;
  readonly preemptor: Preemptor;
  readonly #line: Line;
  readonly #units: Units;

  constructor(objects: readonly ApiObject[], workers = 0, profile = defaultProfile()) {
    const [clock, settings] = [new VirtualClock(), defaultSettings([profile])];
    this.cluster = new Cluster(new Engine({ workers }), clock, settings);
    this.planner = new Planner(this.cluster);
    this.preemptor = new Preemptor(this.planner);
    this.#line = new Line(this.cluster, blindObserver, () => true);
    this.#units = new Units(this.cluster, this.#line, new Backoffs(clock, settings));
    for (const source of this.cluster.sources) source.setAvailability('ready');
    this.#apply(objects, true);
  }

  get nodes(): Node[] {
    return [...this.cluster.nodes.items.values()];
  }

  get running(): Pod[] {
    return [...this.cluster.pods.all()].filter(({ nodeName }) => nodeName);
  }

  /** Calls `use` with the units that these objects make, in queue order, and then takes the objects away. */
  async withUnits<T>(objects: readonly ApiObject[], use: (units: Unit[]) => Promise<T>): Promise<T> {
    this.#apply(objects, true);
    const result = await use(this.#line.ready.peek(Infinity));
    this.#apply(objects, false);
    return result;
  }

  /** Plans the units in rounds, each on top of those before it, and then undoes it all. */
  async plan(units: readonly Unit[], chargeLast = false): Promise<Placed[]> {
    const trial = this.planner.trial();
    for (const [index, unit] of units.entries()) {
      trial.charge();
      if (index % ROUND_UNITS === 0) {
        this.cluster.settle();
        await this.planner.prepare(units.slice(index, index + ROUND_UNITS));
      }
      const decision = await this.planner.plan(unit);
      if (decision.result === 'start') for (const { pod, site } of decision.seats) trial.add(pod, site);
    }
    if (chargeLast) trial.charge();
    const placed = trial.seats.map(({ pod, site }) => ({ pod, node: site.name }));
    trial.undo();
    return placed;
  }

  close(): Promise<void> {
    return this.cluster.engine.close();
  }

  #apply(objects: readonly ApiObject[], present: boolean): void {
    const sources = new Map(
      this.cluster.sources.map((source) => [KINDS[source.kind].apiVersions[0] + KINDS[source.kind].kind, source]),
    );
    for (const object of objects) {
      const source = sources.get(`${object.apiVersion}${object.kind}`)!;
      source.put(source.keyOf(object), present ? source.parse(object) : undefined);
    }
    this.cluster.settle();
    this.#units.refresh();
  }
}
