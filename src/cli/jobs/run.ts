import type { Cache } from '../../cache/cache.js';
import { nameIn } from '../../cache/quota/queue-tree.js';
import { jobRows } from '../../inspect/view/job-rows.js';
import { type Job, jobsIn, jobsNamed } from '../../inspect/view/jobs.js';
import { lineOf, UNKNOWN_LINE } from '../../inspect/view/line.js';
import { findQueue, queuesIn } from '../../inspect/view/queues.js';
import { unreadKinds, unreadNote } from '../../inspect/view/unread.js';
import type { JobsFlags } from '../jobs.js';
import { look, PLANNING_MS } from '../look.js';
import { jsonLines } from '../output.js';
import { noSuchQueue } from '../queues/run.js';
import { readSubject } from '../subject.js';
import { print, printable, warn } from '../terminal.js';
import { jobTable } from './text.js';

export async function runJobs(name: string | undefined, flags: JobsFlags): Promise<void> {
  const { rows, namespace, notes } = await look(flags, async ({ cache, decider, namespace, notes }) => {
    let jobs = jobsIn(cache);
    if (flags.queue !== undefined) jobs = jobsOfQueue(cache, jobs, flags.queue);
    jobs = jobs.filter((job) => namespace === undefined || job.namespace === namespace);
    if (name !== undefined) {
      const subject = readSubject(name.includes('/') ? name : `job/${name}`);
      jobs = jobsNamed(jobs, subject.kind === 'gang' ? 'job' : subject.kind, subject.name);
    }
    const anyWaits = jobs.some(({ placed, unbound }) => placed.length === 0 || unbound.length > 0);
    const line = decider && anyWaits ? await lineOf(decider, PLANNING_MS) : UNKNOWN_LINE;
    const unread = decider ? unreadNote(unreadKinds(cache)) : [];
    return { rows: jobRows(cache, jobs, line), namespace, notes: [...notes, ...line.notes, ...unread] };
  });
  const where = namespace === undefined ? '' : ` in the namespace ${printable(namespace)}`;
  if (name !== undefined && rows.length === 0) throw new Error(`there is no job ${name}${where}`);
  if (flags.output === 'json')
    await print(jsonLines({ formatVersion: 1, jobs: rows, ...(notes.length > 0 && { notes }) }));
  else if (rows.length === 0) warn([`No jobs found${where}.`]);
  else await print(jobTable(rows, { namespaces: namespace === undefined, wide: flags.output === 'wide' }));
  warn(notes);
}

function jobsOfQueue(cache: Cache, jobs: readonly Job[], typed: string): Job[] {
  const views = cache.quotas.usage.counting ? queuesIn(cache, jobs, []) : [];
  const view = findQueue(views, typed);
  // Jobs may name a queue that does not exist, or that the user cannot read.
  const naming = jobs.filter(({ queue }) => queue && nameIn(queue) === typed);
  if (!view && naming.length === 0 && views.length > 0) throw noSuchQueue(views, typed);
  return view ? [...view.jobs] : naming;
}
