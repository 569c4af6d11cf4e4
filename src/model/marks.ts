// What the labels and annotations of every dialect say about one pod.
import { type Dialect, type PodSource, badName, badQueueName, isName } from './dialects/dialect.js';
import { kai } from './dialects/kai.js';
import { koordinator } from './dialects/koordinator.js';
import { kueue } from './dialects/kueue.js';
import { native } from './dialects/native.js';
import { plugins } from './dialects/plugins.js';
import { volcano } from './dialects/volcano.js';
import { yunikorn } from './dialects/yunikorn.js';
import type { Membership } from './gang.js';
import type { Pod } from './types.js';

export type Marks = Pick<Pod, 'membership' | 'queue' | 'topology' | 'preemptible' | 'problem'>;

/** The first to claim a pod has it. Volcano's and KAI's controllers mark any pod, so they come last. */
const DIALECTS: readonly Dialect[] = [native, plugins, koordinator, yunikorn, kueue, volcano, kai];

/** `kept` is returned as the membership if it is equal to it. */
export function readMarks(pod: PodSource, kept: Membership | undefined): Marks {
  let membership: Marks['membership'];
  let queue: Marks['queue'];
  let topology: Marks['topology'];
  let problem: Marks['problem'];
  let preemptible = true;
  for (const dialect of DIALECTS) {
    membership ??= dialect.membership(pod);
    queue ??= dialect.queue?.(pod);
    topology ??= dialect.topology?.(pod);
    problem ??= dialect.unsupported?.(pod);
    if (dialect.forbidsEviction?.(pod)) preemptible = false;
  }

  // Its gang goes by a sound member if there is one, but this pod may have meant something else.
  problem ??= membership?.declared?.problem;
  if (membership && kept && sameMembership(membership, kept)) {
    membership = kept;
  } else if (membership && !isName(membership.name)) {
    problem = badName('gang', membership.name);
    membership = undefined;
  }
  const queueProblem = queue && badQueueName(queue);
  if (queueProblem) {
    problem = queueProblem;
    queue = undefined;
  }
  return { membership, queue, topology, preemptible, problem };
}

function sameMembership(a: Membership, b: Membership): boolean {
  return (
    a.gang === b.gang &&
    a.declared === b.declared &&
    a.needsGroup === b.needsGroup &&
    a.role === b.role &&
    a.rank === b.rank
  );
}
