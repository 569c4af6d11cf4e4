// One-sided links: only the gang that declares one waits, until the other has started.
import { hasSucceeded, type History, isLive, isWaiting, meet } from './history.js';
import type { Job, Pod } from './types.js';

const hasFinished = (history: History, job: Job): boolean =>
  meet(
    job,
    history.members(job).filter(({ phase }) => phase === 'Succeeded'),
    job.firstMinimum,
  );

/** Whether the link may have seemed met to someone who takes these members of the other gang to be running. */
export const mayFollow = (history: History, { follows }: Job, runs: (member: Pod) => boolean): boolean =>
  !follows || history.members(follows).some(runs) || hasFinished(history, follows);

/** A gang that only its pods declare goes with the last of them, and nothing then shows that there was a ring. */
export const isRingBroken = (history: History, job: Job): boolean =>
  job.next !== undefined &&
  history
    .unitOf(job)
    .some((one: Job) => one.dialect === 'koordinator' && history.members(one).every(({ gone }) => gone));

/** The gangs that must start with this one. A ring is open once one of its gangs has started, and the rest go singly. */
export function partnersOf(
  history: History,
  job: Job,
  hasStarted: (other: Job) => boolean,
  isOver = (other: Job) => hasFinished(history, other),
): Job[] {
  const unit: Job[] = history.unitOf(job);
  const unstarted = unit.filter((other) => other === job || !hasStarted(other));
  return job.next && unit.some((other) => !unstarted.includes(other) || (other !== job && isOver(other)))
    ? [job]
    : unstarted;
}

/** Whether each link that leads out of these gangs is met beyond doubt, in a cluster at rest. */
export function mustFollow(history: History, together: readonly Job[]): boolean {
  const hasStarted = (job: Job): boolean => {
    const members = history.members(job);
    return members.some(isLive) || (!members.some(isWaiting) && meet(job, members.filter(hasSucceeded)));
  };
  const namedBy = ({ follows, next }: Job): Job[] =>
    history.jobs.filter((other: Job) => other === follows || next === `${other.namespace}/${other.name}`);
  return together
    .filter((job) => history.members(job).some(isWaiting))
    .flatMap(namedBy)
    .every((other) => together.includes(other) || hasStarted(other));
}
