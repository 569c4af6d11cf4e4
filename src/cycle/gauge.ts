// The little of a unit that a screen needs in order to judge a whole cohort.
import type { Cache } from '../cache/cache.js';
import { mayBeAwaited } from '../cache/precedence.js';
import { isAccelerator } from '../model/quantity.js';
import type { Unit } from '../model/unit.js';
import { chargedFor } from '../plan/later-members.js';
import type { Planner } from '../plan/planner.js';

/** The unit needs `count` times `amount` of a resource, each on one node. */
export interface Gauge {
  readonly resource: string;
  readonly amount: number;
  readonly count: number;
}

const gauges = new WeakMap<Unit, Gauge | undefined>();
const ids = new WeakMap<object, number>();
let lastId = 0;

function idOf(value: object): number {
  if (!ids.has(value)) ids.set(value, ++lastId);
  return ids.get(value)!;
}

/** By its accelerator, or else its cpu. Undefined unless its pods are alike, and it needs room for nothing else. */
export function gaugeOf({ framework }: Planner, unit: Unit): Gauge | undefined {
  if (gauges.has(unit)) return gauges.get(unit);
  const { shape, schedulerName } = unit.pods[0]!;
  const isPlain =
    unit.pods.every((pod) => pod.shape === shape && pod.schedulerName === schedulerName) &&
    chargedFor(unit) === unit.members;
  const terms = isPlain && unit.kind !== 'admission' ? framework.fitTerms(unit.pods[0]!) : [];
  const term = terms.find(({ name }) => isAccelerator(name)) ?? terms.find(({ name }) => name === 'cpu') ?? terms[0];
  const gauge = term && { resource: term.name, amount: Number(term.amount), count: unit.members.length };
  gauges.set(unit, gauge);
  return gauge;
}

/** Equal for units with one gauge and the same rights, rank aside. Undefined leaves a unit in a cohort of its own. */
export function cohortOf(planner: Planner, unit: Unit, isConstrained: boolean): string | undefined {
  const { cache } = planner;
  const { kind, queue, priority, profile, pods } = unit;
  const gauge = gaugeOf(planner, unit);
  if (!gauge || kind === 'unfinished' || mayBeAwaited(cache, unit) || (isConstrained && pods.length > 1))
    return undefined;
  const { shape, labels, namespace, volumes, deviceClaims } = pods[0]!;
  if (isConstrained && volumes.length + deviceClaims.length > 0) return undefined;
  const constraints = isConstrained ? [idOf(shape), idOf(labels), namespace] : [];
  return [
    kind,
    queue,
    priority,
    profile.name,
    unit.runMs,
    shape.runMs,
    gauge.resource,
    gauge.amount,
    gauge.count,
    ...constraints,
    quotaKey(cache, unit),
    shape.nodeRulesKey,
  ].join(' ');
}

/** What the unit asks of the resources that its queues have a share of or a limit on. */
function quotaKey({ quotas }: Cache, { members }: Unit): string {
  if (!quotas.usage.counting) return '';
  const parts = [...quotas.demandOf(members)].map(([queue, wanted]) => {
    const { spec, stated, entitled, guarded } = queue;
    const matters = (name: string): boolean =>
      entitled !== stated || stated.has(name) || spec.cap.has(name) || guarded.size > 0;
    return [spec.id, ...[...wanted].filter(([name]) => matters(name))];
  });
  return parts.join();
}
