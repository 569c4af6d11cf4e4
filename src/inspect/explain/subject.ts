import type { Cache } from '../../cache/cache.js';
import { type Gang, olderFirst } from '../../cache/gang.js';
import { ownerName, ownersOf } from '../../model/controller.js';
import { describeGang } from '../../model/group.js';
import type { Pod } from '../../model/types.js';
import { type Job, jobsNamed } from '../view/jobs.js';
import type { Subject } from './explanation.js';

// Finds the pod or gang that someone means.

/** `kind` is `pod`, `gang`, or the kind of an owner, such as `pytorchjob`. */
export interface Question {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
}

export type Match = Subject & { readonly notes?: readonly string[] } & (
    { readonly pod: Pod } | { readonly gang: Gang }
  );

const podMatch = (pod: Pod): Match => ({ kind: 'pod', namespace: pod.namespace, name: pod.name, pod });

function gangMatch(gang: Gang): Match {
  const [, namespace, name] = /^(.*?)\/(.*)$/s.exec(describeGang(gang.id))!;
  return { kind: 'gang', namespace: namespace!, name: name!, gang };
}

/** Throws if there is none. */
export function findSubject(cache: Cache, jobs: readonly Job[], { kind, namespace, name }: Question): Match {
  const isHere = (one: { namespace: string }): boolean => one.namespace === namespace;
  const pods = [...cache.pods.all()].filter((pod) => pod.name === name).map(podMatch);
  // Two dialects may each have a gang of one name. The one that waits is the one that people ask about.
  const gangs = [...cache.gangs.all()]
    .filter((gang) => gangMatch(gang).name === name)
    .sort((a, b) => b.waiting.size - a.waiting.size || b.size - a.size)
    .map(gangMatch);
  const found =
    kind === 'pod' || kind === 'gang'
      ? (kind === 'pod' ? pods : gangs).find(isHere)
      : (jobMatch(jobsNamed(jobs.filter(isHere), kind, name)) ?? endedMatch(cache, { kind, namespace, name }));
  if (found) return found;

  const near = [...gangs, ...pods, ...jobsNamed(jobs, 'job', name).map((job) => ({ ...job, kind: 'job' }))];
  const meant = near.find(isHere) ?? near[0];
  const hint = meant ? `; try ${meant.kind}/${name} -n ${meant.namespace}` : '';
  const what = kind === 'pod' || kind === 'gang' ? `${kind} ${name}` : `pod or PodGroup of ${kind}/${name}`;
  throw new Error(`there is no ${what} in the namespace ${namespace}${hint}`);
}

/** An owner may have several gangs, or many lone pods. The answer is about the first that is not running. */
function jobMatch(jobs: readonly Job[]): Match | undefined {
  const job = jobs.find(({ state }) => state !== 'running') ?? jobs[0];
  if (!job) return undefined;
  const { gang, unbound, stranded, placed } = job;
  if (gang) {
    const running = jobs.filter(({ state }) => state === 'running').length;
    return {
      ...gangMatch(gang),
      notes: jobs.length > 1 ? [`This is one of its ${jobs.length} gangs, of which ${running} run.`] : [],
    };
  }
  const size = placed.length + unbound.length;
  const pod = unbound.toSorted(olderFirst)[0] ?? stranded[0] ?? placed[0]!;
  return {
    ...podMatch(pod),
    notes: size > 1 ? [`This is one of its ${size} pods, of which ${placed.length} have a node.`] : [],
  };
}

/** A job that has ended is in no list of jobs, but its pods or its group may remain. */
function endedMatch({ pods, gangs }: Cache, { kind, namespace, name }: Question): Match | undefined {
  const wanted = `${kind}/${name}`;
  const pod = [...pods.all()].find((one) => one.namespace === namespace && ownersOf(one).includes(wanted));
  const gang = pod
    ? gangs.of(pod)
    : [...gangs.all()].find(
        ({ group }) => group?.namespace === namespace && group.controller && ownerName(group.controller) === wanted,
      );
  return gang ? gangMatch(gang) : pod && podMatch(pod);
}
