import type { Cache } from '../../cache/cache.js';
import type { Decider } from '../../cycle/in-order.js';
import { isDown } from '../../model/node.js';
import { formatRoughly, inUnits } from '../../model/quantity.js';
import type { Nodes, Snapshot, Source } from '../page/snapshot.js';
import { EvictionLog } from '../view/evictions.js';
import type { JobRow } from '../view/job-row.js';
import { jobRows } from '../view/job-rows.js';
import { jobsIn } from '../view/jobs.js';
import { lineOf } from '../view/line.js';
import { queuesIn, type QueueView } from '../view/queues.js';
import { unreadKinds, unreadNote } from '../view/unread.js';
import { deviceColumns, nodeColumns, usedColumns } from './node-columns.js';

const WAITING_ROWS = 200;

/** Takes what the page shows from a scheduler's state. */
export class Snapshots {
  readonly #decider: Decider;
  readonly #evictions: EvictionLog;
  #nodes: { readonly version: number; readonly columns: Nodes } | undefined;

  /** It remembers the evictions from now on. */
  constructor(decider: Decider) {
    this.#decider = decider;
    this.#evictions = new EvictionLog(decider.planner.cache);
  }

  /** Call it between rounds. `planningMs` is how long the line may be played for. */
  async take(source: Source, planningMs: number): Promise<Snapshot> {
    const { planner, queue } = this.#decider;
    const { cache } = planner;
    const { version } = cache.nodes;
    if (this.#nodes?.version !== version) this.#nodes = { version, columns: nodeColumns(cache) };
    const nodes = this.#nodes.columns;
    const line = await lineOf(this.#decider, planningMs);
    const jobs = jobsIn(cache);
    const rows = jobRows(cache, jobs, line);
    const unread = unreadKinds(cache);
    const notes = {
      queues: unreadNote(unread.filter((kind) => kind in cache.quotas.stores)),
      jobs: [...line.notes, ...unreadNote(unread.filter((kind) => !(kind in cache.quotas.stores)))],
    };
    return {
      source: { ...source, notes },
      nodes,
      used: usedColumns(cache, nodes),
      down: nodes.names.map((name) => (isDown(cache.nodeStore.items.get(name)!) ? 1 : 0)),
      ...deviceColumns(cache),
      queues: cache.quotas.usage.counting ? queuesIn(cache, jobs, queue.units()).map(queueRow) : [],
      jobs: rows,
      evictions: this.#evictions.rows(),
      waiting: waitingIn(cache, rows),
    };
  }
}

function queueRow({ name, depth, queue, resources, stoppedBy }: QueueView): Snapshot['queues'][number] {
  const rows = [...resources].map(([resource, { used, share, cap, borrowed, waiting }]) => {
    const figures = Object.entries({
      used,
      share,
      cap,
      borrowed: borrowed || undefined,
      waiting: waiting || undefined,
    });
    return {
      name: resource,
      used: inUnits(resource, used),
      share: share === undefined ? null : inUnits(resource, share),
      cap: cap === undefined ? null : inUnits(resource, cap),
      figures: figures.flatMap(([word, amount]) =>
        amount === undefined ? [] : `${word} ${formatRoughly(resource, amount)}`,
      ),
    };
  });
  return { name, depth, open: queue.spec.open, stoppedBy: stoppedBy ?? null, resources: rows };
}

function waitingIn({ pods }: Cache, jobs: readonly JobRow[]): Snapshot['waiting'] {
  const inLine = jobs.filter(({ position }) => position !== null).sort((a, b) => a.position! - b.position!);
  const rows = inLine.slice(0, WAITING_ROWS).map((job) => ({
    name: `${job.namespace}/${job.name}`,
    isGang: job.minimum !== null,
    pods: job.pods - job.running,
    queue: job.queue,
    priority: job.priority,
    createdAt: Date.parse(job.createdAt),
    reason: job.reason ?? '',
    message: job.message ?? '',
  }));
  return { pods: pods.waitingCount, rowCount: inLine.length, rows };
}
