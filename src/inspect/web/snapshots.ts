import type { Cache } from '../../cache/cache.js';
import type { QueueSummary } from '../../cache/quota/quotas.js';
import type { Parts } from '../../loop/parts.js';
import type { Resources, Shape } from '../../model/types.js';
import type { Unit } from '../../model/unit.js';
import { nameOfUnit, queueOfUnit } from '../names.js';
import type { Nodes, Queue, Snapshot, Source, Waiting, WaitingRow } from '../page/snapshot.js';
import { forDisplay, nodeColumns, usedColumns } from './node-columns.js';

const MOST_ROWS = 200;
const LONGEST_MESSAGE = 1000;
/** It stands for the whole cluster, and nothing is charged to its object. */
const VOLCANO_ROOT = 'volcanoQueue/root';

/** Takes what the page shows from a scheduler's state. Call it between rounds. */
export class Snapshots {
  #nodes: { readonly version: number; readonly columns: Nodes } | undefined;

  async take(parts: Parts, source: Source): Promise<Snapshot> {
    const { cache } = parts;
    const { version } = cache.nodes;
    if (this.#nodes?.version !== version) this.#nodes = { version, columns: nodeColumns(cache) };
    const nodes = this.#nodes.columns;
    const waiting = await waitingIn(parts);
    return { source, nodes, used: usedColumns(cache, nodes), queues: queuesOf(cache, nodes), waiting };
  }
}

/** Each queue is followed by those below it. */
function queuesOf({ quotas }: Cache, nodes: Nodes): Queue[] {
  const totals = nodes.resources.map(({ name, total }) => ({ name, whole: total.reduce((a, b) => a + b, 0) }));
  const rowOf = ({ id, name, used, deserved, cap }: QueueSummary): Queue & { readonly order: string } => {
    const { path, spec } = quotas.usage.tree.get(id)!;
    const family = path.filter((queue) => quotas.usage.tree.specs.has(queue.spec.id) || queue.spec.id === id);
    const resources = totals.map(({ name, whole }) => {
      const amountIn = (amounts: Resources): number | null =>
        amounts.has(name) ? forDisplay(name, amounts.get(name)!) : null;
      const share = amountIn(deserved);
      // An unlimited share is stored as a huge one.
      return { name, used: amountIn(used) ?? 0, share: share && Math.min(share, whole), cap: amountIn(cap) };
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

async function waitingIn(parts: Parts): Promise<Waiting> {
  const { cache, line } = parts;
  const shapeIds = new Map<Shape, number>();
  const alike = new Map<string, { first: Unit; pods: number }>();
  for (const unit of line.units()) {
    const { namespace, shape, membership, unscheduled } = cache.pods.get(unit.pods[0]!.uid)!;
    if (!shapeIds.has(shape)) shapeIds.set(shape, shapeIds.size);
    const why = unscheduled?.message ?? shapeIds.get(shape);
    const key =
      unit.needs.length > 0 || unit.blocked
        ? unit.key
        : [namespace, membership?.gang, unit.queue, unit.priority, why].join('\0');
    const row = alike.get(key) ?? { first: unit, pods: 0 };
    if (row.first !== unit && line.ready.compare(unit, row.first) < 0) row.first = unit;
    row.pods += unit.pods.length;
    alike.set(key, row);
  }
  const inOrder = [...alike.values()].sort((a, b) => line.ready.compare(a.first, b.first));
  const rows = [];
  for (const { first, pods } of inOrder.slice(0, MOST_ROWS)) rows.push(await rowFor(parts, first, pods));
  return { pods: cache.pods.waitingCount, rowCount: alike.size, rows };
}

/** The scheduler's own words come first, since only it knows what it holds and whom it is evicting. */
async function rowFor({ cache, planner }: Parts, unit: Unit, pods: number): Promise<WaitingRow> {
  let wait = cache.pods.get(unit.pods[0]!.uid)!.unscheduled;
  if (!wait) {
    const decision = await planner.plan(unit);
    const fits = { reason: 'Pending', message: `It fits, and waits for the scheduler ${unit.profile.name}.` };
    wait = decision.result === 'start' ? fits : decision.wait;
  }
  const isGang = unit.kind !== 'lone' && unit.kind !== 'surplus';
  return {
    name: nameOfUnit(unit) + (isGang || pods === 1 ? '' : ` and ${pods - 1} more`),
    isGang,
    pods,
    queue: queueOfUnit(cache, unit),
    priority: unit.priority,
    createdAt: unit.createdAt,
    reason: wait.reason.slice(0, 64),
    message: wait.message.replace(`gang ${unit.label}: `, '').slice(0, LONGEST_MESSAGE),
  };
}
