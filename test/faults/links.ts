// One-sided links: only the gang that declares one waits, until the other has started.
import { hasSucceeded, type History, isLive, isWaiting, meet } from './history.js';
import type { Job, Pod } from './types.js';

/** Whether the link may have seemed met to someone who takes these members of the other gang to be running. */
export function mayFollow(history: History, { follows }: Job, runs: (member: Pod) => boolean): boolean {
  if (!follows) return true;
  const members = history.members(follows);
  const succeeded = members.filter(({ phase }) => phase === 'Succeeded');
  return members.some(runs) || meet(follows, succeeded, follows.firstMinimum);
}

/** Whether the link is met beyond doubt, in a cluster at rest. */
export function mustFollow(history: History, { follows }: Job): boolean {
  if (!follows) return true;
  const members = history.members(follows);
  return members.some(isLive) || (!members.some(isWaiting) && meet(follows, members.filter(hasSucceeded)));
}
