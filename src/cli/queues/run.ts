import type { Decider } from '../../cycle/in-order.js';
import { borrowersFrom } from '../../inspect/view/borrowers.js';
import { jobRows } from '../../inspect/view/job-rows.js';
import { JOB_STATES, jobsIn } from '../../inspect/view/jobs.js';
import { lineOf } from '../../inspect/view/line.js';
import { countIn, findQueue, queuesIn, type QueueView } from '../../inspect/view/queues.js';
import { unreadKinds, unreadNote } from '../../inspect/view/unread.js';
import { formatQuantity } from '../../model/quantity.js';
import { look, PLANNING_MS } from '../look.js';
import { nearest } from '../nearest.js';
import { jsonLines } from '../output.js';
import type { QueuesFlags } from '../queues.js';
import { print, warn } from '../terminal.js';
import { detailLines, type QueueDetails, queueTable } from './text.js';

export function noSuchQueue(views: readonly QueueView[], typed: string, unread: readonly string[] = []): Error {
  const hint =
    views.length > 0
      ? `; ${nearest(
          typed,
          views.map(({ name }) => name),
        )}`
      : '';
  return new Error([`there is no queue ${typed}${hint}`, ...unread].join('. '));
}

export async function runQueues(name: string | undefined, flags: QueuesFlags): Promise<void> {
  const { views, details, notes } = await look(flags, ({ decider }) => queuesSeenBy(decider!, name), true);
  if (flags.output === 'json') {
    await print(
      jsonLines({ formatVersion: 1, queues: views.map(queueJson), ...details, ...(notes.length > 0 && { notes }) }),
    );
  } else if (views.length === 0) warn(['No queues found.']);
  else
    await print([
      ...queueTable(views, flags.output === 'wide' || name !== undefined),
      ...(details ? detailLines(details, flags.output === 'wide') : []),
    ]);
  warn(notes);
}

async function queuesSeenBy(
  decider: Decider,
  name: string | undefined,
): Promise<{ views: QueueView[]; details?: QueueDetails; notes: string[] }> {
  const { cache } = decider.planner;
  const all = queuesIn(cache, jobsIn(cache), decider.queue.units());
  const notes = unreadNote(
    unreadKinds(cache).filter((kind) => kind in cache.quotas.stores || kind in cache.gangs.groups),
  );
  if (name === undefined) return { views: all, notes };

  const view = findQueue(all, name);
  if (!view) throw noSuchQueue(all, name, notes);
  const line = await lineOf(decider, PLANNING_MS);
  return {
    views: all.filter(({ queue }) => queue.path.includes(view.queue)),
    details: { jobs: jobRows(cache, view.jobs, line), borrowers: borrowersFrom(cache, all, view) },
    notes: [...notes, ...line.notes],
  };
}

/** Amounts are Kubernetes quantities. */
function queueJson(view: QueueView): object {
  const { name, parent, queue, stoppedBy = null } = view;
  const resources = [...view.resources].map(([resource, amounts]) => {
    const quantities = Object.entries(amounts).map(([field, amount]: [string, bigint | undefined]) => [
      field,
      amount === undefined ? null : formatQuantity(resource, amount),
    ]);
    return { name: resource, ...(Object.fromEntries(quantities) as object) };
  });
  const jobs = Object.fromEntries(JOB_STATES.map((state) => [state, countIn(view, state)]));
  return {
    name,
    kind: queue.spec.id.split('/')[0],
    parent,
    open: queue.spec.open,
    weight: queue.spec.weight,
    stoppedBy,
    resources,
    jobs,
  };
}
