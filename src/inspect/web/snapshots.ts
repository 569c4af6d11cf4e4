import type { Cache } from '../../cache/cache.js';
import type { QueueSummary } from '../../cache/quota/quotas.js';
import type { Decider } from '../../cycle/in-order.js';
import { inUnits } from '../../model/quantity.js';
import type { Pod, Resources, Shape } from '../../model/types.js';
import { isGang, sizeOf, type Unit } from '../../model/unit.js';
import { nameOfUnit, queueOfUnit } from '../names.js';
import type { Nodes, Queue, Snapshot, Source, Waiting, WaitingRow } from '../page/snapshot.js';
import { rehearseQueue } from '../rehearsal.js';
import { nodeColumns, usedColumns } from './node-columns.js';

const MOST_ROWS = 200;
const LONGEST_MESSAGE = 1000;
/** It stands for the whole cluster, and nothing is charged to its object. */
const VOLCANO_ROOT = 'volcanoQueue/root';

/** Takes what the page shows from a scheduler's state. Call it between rounds. */
export class Snapshots {
  #nodes: { readonly version: number; readonly columns: Nodes } | undefined;

  async take(decider: Decider, source: Source): Promise<Snapshot> {
    const { cache } = decider.planner;
    const { version } = cache.nodes;
    if (this.#nodes?.version !== version) this.#nodes = { version, columns: nodeColumns(cache) };
    const nodes = this.#nodes.columns;
    const waiting = await waitingIn(decider);
    return { source, nodes, used: usedColumns(cache, nodes), queues: queuesOf(cache, nodes), waiting };
  }
}

/** Each queue is followed by those below it. */
function queuesOf({ quotas }: Cache, nodes: Nodes): Queue[] {
  const rowOf = ({ id, name, used, deserved, cap }: QueueSummary): Queue & { readonly order: string } => {
    const { path, spec } = quotas.usage.tree.get(id)!;
    const family = path.filter((queue) => quotas.usage.tree.get(queue.spec.id));
    const resources = nodes.resources.map(({ name }) => {
      const amountIn = (amounts: Resources): number | null =>
        amounts.has(name) ? inUnits(name, amounts.get(name)!) : null;
      return { name, used: amountIn(used) ?? 0, share: amountIn(deserved), cap: amountIn(cap) };
    });
    const order = family
      .map((queue) => queue.spec.id)
      .reverse()
      .join('\0');
    return { name, depth: family.length - 1, open: spec.open, resources, order };
  };
  return quotas
    .describe()
    .filter(({ id }) => id !== VOLCANO_ROOT)
    .map(rowOf)
    .sort((a, b) => (a.order < b.order ? -1 : 1))
    .map(({ name, depth, open, resources }) => ({ name, depth, open, resources }));
}

async function waitingIn(decider: Decider): Promise<Waiting> {
  const {
    queue,
    planner: { cache },
  } = decider;
  const shapeIds = new Map<Shape, number>();
  const alike = new Map<string, { first: Unit; pods: number }>();
  for (const unit of queue.units()) {
    const { namespace, shape, membership, unscheduled } = newest(cache, unit);
    if (!shapeIds.has(shape)) shapeIds.set(shape, shapeIds.size);
    const why = unscheduled?.message ?? shapeIds.get(shape);
    const key =
      isGang(unit) || unit.blocked
        ? unit.key
        : [namespace, membership?.gang, unit.queue, unit.priority, why].join('\0');
    const row = alike.get(key) ?? { first: unit, pods: 0 };
    if (row.first !== unit && queue.active.compare(unit, row.first) < 0) row.first = unit;
    row.pods += sizeOf(unit);
    alike.set(key, row);
  }
  const inOrder = [...alike.values()].sort((a, b) => queue.active.compare(a.first, b.first));
  const shown = inOrder.slice(0, MOST_ROWS);
  const reasons = await reasonsFor(
    decider,
    shown.map(({ first }) => first),
  );
  const rows = shown.map(({ first, pods }) => rowFor(cache, first, pods, reasons.get(first)!));
  return { pods: cache.pods.waitingCount, rowCount: alike.size, rows };
}

type Reason = NonNullable<Pod['unscheduled']>;

const newest = ({ pods }: Cache, { pods: [pod] }: Unit): Pod => pods.get(pod!.uid) ?? pod!;

/** The scheduler's own words come first, since rehearsing a long queue at every change would cost too much. */
async function reasonsFor(decider: Decider, units: readonly Unit[]): Promise<Map<Unit, Reason | undefined>> {
  const reasons = new Map(units.map((unit) => [unit, newest(decider.planner.cache, unit).unscheduled]));
  const unknown = new Set(units.filter((unit) => !reasons.get(unit)));
  if (unknown.size === 0) return reasons;
  for await (const { unit, decision } of rehearseQueue(decider)) {
    const fits = { reason: 'Pending', message: `It fits, and waits for the scheduler ${unit.profile.name}.` };
    if (unknown.delete(unit)) reasons.set(unit, 'status' in decision ? decision.status : fits);
    if (unknown.size === 0) break;
  }
  return reasons;
}

function rowFor(cache: Cache, unit: Unit, pods: number, wait: Reason): WaitingRow {
  return {
    name: nameOfUnit(unit) + (isGang(unit) || pods === 1 ? '' : ` and ${pods - 1} more`),
    isGang: isGang(unit),
    pods,
    queue: queueOfUnit(cache, unit),
    priority: unit.priority,
    createdAt: unit.createdAt,
    reason: wait.reason.slice(0, 64),
    message: wait.message.replace(`gang ${unit.label}: `, '').slice(0, LONGEST_MESSAGE),
  };
}
