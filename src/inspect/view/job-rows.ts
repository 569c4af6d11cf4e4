import type { Cache } from '../../cache/cache.js';
import { nameIn } from '../../cache/quota/queue-tree.js';
import { compareText } from '../../model/intern.js';
import { text } from '../../model/raw.js';
import { formatTimestamp, timesOfForecast } from '../../model/time.js';
import type { Cause } from '../../model/types.js';
import { conditionsIn, storedStatus } from '../../report/groups/dialect.js';
import type { JobRow } from './job-row.js';
import { type Job, JOB_STATES, requestsOf, wantedBy, writtenForecast } from './jobs.js';
import { type Line, notAdmitted, type Standing, standingOf } from './line.js';
import { queueNames } from './queues.js';
import { gpusIn, naturally } from './resources.js';

// Words each job's state.
const NAMED = 3;
const LONGEST_MESSAGE = 1000;

/** Those that need attention come first, in order of line, and then the rest by name. */
export function jobRows(cache: Cache, jobs: readonly Job[], line: Line): JobRow[] {
  const names = queueNames(cache);
  const order = ({ state }: JobRow): number => JOB_STATES.indexOf(state);
  const place = ({ state, position }: JobRow): number => (state === 'waiting' && position) || Number.MAX_VALUE;
  return jobs
    .map((job) => rowOf(job, job.queue ? (names.get(job.queue) ?? nameIn(job.queue)) : null, standingOf(job, line)))
    .sort(
      (a, b) =>
        order(a) - order(b) ||
        place(a) - place(b) ||
        compareText(a.namespace, b.namespace) ||
        compareText(a.name, b.name),
    );
}

function rowOf(job: Job, queue: string | null, standing: Standing | undefined): JobRow {
  const { namespace, name, gang, priority, state, placed, stranded, unbound } = job;
  const cause = causeOfJob(job, standing?.cause);
  const waits = (state === 'waiting' || state === 'short') && !standing?.starts;
  // The scheduler's own comes first, since it has learned how long jobs really run.
  const forecast = waits ? (writtenForecast(job) ?? standing?.forecast) : undefined;
  const held = gpusIn(requestsOf(placed));
  return {
    namespace,
    name,
    owner: job.owners[0] ?? null,
    queue,
    priority,
    state,
    pods: placed.length + unbound.length,
    running: placed.length - stranded.length,
    minimum: gang?.spec?.minimum ?? null,
    gpus: Number((held + gpusIn(gang?.size === 0 ? wantedBy(job) : requestsOf(unbound))).toFixed(3)),
    gpusHeld: held,
    createdAt: formatTimestamp(job.createdAt),
    position: state === 'gated' ? null : (standing?.position ?? null),
    nodes: [...new Set(placed.flatMap(({ nodeName }) => nodeName ?? []))].sort(naturally),
    reason: cause?.reason.slice(0, 64) ?? null,
    message: cause?.message.slice(0, LONGEST_MESSAGE) ?? null,
    ...(forecast ? timesOfForecast(forecast) : { expectedStart: null, latestStart: null }),
  };
}

/** Why a job is not running whole. `planned` is what a fresh plan says of its pods that wait. */
export function causeOfJob(job: Job, planned?: Cause): Cause | undefined {
  const waiting = job.state === 'gated' ? gatesOf(job) : (planned ?? writtenCause(job));
  const loss = lossOf(job);
  if (!loss) return waiting;
  return waiting ? { reason: loss.reason, message: `${loss.message}. The rest wait: ${waiting.message}` } : loss;
}

function gatesOf({ unbound }: Job): Cause {
  const gates = [...new Set(unbound.flatMap((pod) => pod.gates))];
  return {
    reason: 'SchedulingGated',
    message: `no scheduler considers it until its scheduling gates are removed: ${gates.join(', ')}`,
  };
}

function writtenCause(job: Job): Cause | undefined {
  const { gang, unbound, ours } = job;
  if (gang?.size === 0) {
    if (gang.admitted) return NO_PODS_YET;
    const condition = conditionsIn(storedStatus(gang.group!), 'conditions').find(
      ({ type }) => type === 'Unschedulable',
    );
    const why = gang.wait?.message ?? text(condition?.message);
    return why
      ? notAdmitted({ reason: 'WaitingForQueue', message: why })
      : { reason: 'Pending', message: 'its PodGroup has not been admitted yet' };
  }
  const free = unbound.filter(({ gated }) => !gated);
  if (free.length === 0) return unbound.length > 0 ? gatesOf(job) : undefined;
  const written = free.find(({ unscheduled }) => unscheduled && unscheduled.reason !== 'SchedulingGated')?.unscheduled;
  return (
    written ?? {
      reason: ours ? 'Pending' : 'OtherScheduler',
      message: `the scheduler ${free[0]!.schedulerName} has not reported on it`,
    }
  );
}

const NO_PODS_YET: Cause = {
  reason: 'NoPods',
  message: 'its PodGroup is admitted and has no pods, so look at the controller that should make them',
};

/** What a running job has lost. */
export function lossOf({ state, gang, placed, stranded, unbound }: Job): Cause | undefined {
  if (state !== 'short' && stranded.length === 0) return undefined;
  const nodes = [...new Set(stranded.map(({ nodeName }) => nodeName!))].sort(naturally);
  const more = nodes.length > NAMED ? ` and ${nodes.length - NAMED} more` : '';
  const is = (count: number): string => `${count} ${count === 1 ? 'is' : 'are'}`;
  const down = `${is(stranded.length)} on ${nodes.length === 1 ? 'a node that is' : 'nodes that are'} down (${nodes.slice(0, NAMED).join(', ')}${more})`;
  if (state !== 'short') return { reason: 'NodeDown', message: `of its ${placed.length} pods, ${down}` };

  const { spec, count } = gang!;
  const minimum = spec?.minimum ?? placed.length;
  const missing = minimum - placed.length - count.succeeded - unbound.length;
  const parts = [
    stranded.length > 0 && down,
    missing > 0 && `${is(missing)} gone and not replaced`,
    count.succeeded > 0 && `${count.succeeded} succeeded`,
    unbound.length > 0 && `${is(unbound.length)} waiting for a node`,
  ].filter(Boolean);
  const running = `${placed.length - stranded.length} of the ${minimum} members that it needs are running`;
  return {
    reason: stranded.length > 0 ? 'NodeDown' : 'BelowMinimum',
    message: `${running}: ${parts.join(', ') || 'one of its roles lacks members'}`,
  };
}
