import type { EvictionRow, JobRow, JobState } from '../view/job-row.js';
import { badge, element, spread } from './dom.js';
import { counted, formatNumber, formatTime } from './format.js';
const NODES_NAMED = 6;
const TONES: Record<JobState, string> = { running: 'good', waiting: '', gated: 'muted', short: 'error' };

/** The name is a button that searches for the job. */
export function jobTitle({ namespace, name, state }: JobRow): HTMLElement {
  return spread(element('button', 'name', `${namespace}/${name}`), badge(state, TONES[state]));
}

export function jobRow(job: JobRow): HTMLElement {
  const {
    pods,
    running,
    minimum,
    gpus,
    queue,
    priority,
    position,
    nodes,
    reason,
    message,
    expectedStart,
    latestStart,
  } = job;
  const size = Math.max(pods, job.state === 'running' ? 0 : (minimum ?? 0));
  const facts = [
    position !== null && `number ${formatNumber(position)} in line`,
    `${running > 0 && running < size ? `${formatNumber(running)} of ` : ''}${counted(size, 'pod')}`,
    gpus > 0 && counted(gpus, 'GPU'),
    queue !== null && `queue ${queue}`,
    priority !== 0 && `priority ${formatNumber(priority)}`,
    `since ${formatTime(Date.parse(job.createdAt))}`,
  ];
  const more = nodes.length > NODES_NAMED ? ` and ${formatNumber(nodes.length - NODES_NAMED)} more` : '';
  const tone = /^(Invalid|SchedulerError|NodeDown)$/.test(reason ?? '') ? 'error' : 'warning';
  const [expected, latest] = [expectedStart, latestStart].map((time) => time && formatTime(Date.parse(time)));
  return element(
    'li',
    '',
    jobTitle(job),
    element('div', 'muted', facts.filter(Boolean).join(' · ')),
    nodes.length > 0 ? element('div', 'muted', `on ${nodes.slice(0, NODES_NAMED).join(', ')}${more}`) : '',
    reason ? element('p', '', element('b', tone, reason), ` ${message}`) : '',
    expected ? element('p', 'good', `Expected to start at ${expected}, and by ${latest} at the latest`) : '',
  );
}

export function evictionRow({ namespace, name, pods, message }: EvictionRow): HTMLElement {
  return element(
    'li',
    '',
    spread(element('b', '', `${namespace}/${name}`), badge(counted(pods, 'pod'), 'error')),
    element('p', 'muted', message),
  );
}
