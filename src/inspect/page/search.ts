import type { JobRow } from '../view/job-row.js';
import { counted } from './format.js';
import type { Snapshot } from './snapshot.js';
export interface Found {
  /** The jobs that match or, if none does, those on the nodes that do. */
  readonly jobs: readonly JobRow[];
  /** The nodes that match, and those of the jobs that do. Undefined if nothing was typed. */
  readonly nodes: ReadonlySet<number> | undefined;
  readonly summary: string;
}

/** Looks in the names of jobs, their owners and queues, and in nodes' names and labels. Whole names beat parts. */
export function search({ jobs, nodes: { names, labels } }: Snapshot, typed: string): Found {
  const wanted = typed.trim().toLowerCase();
  if (!wanted) return { jobs, nodes: undefined, summary: '' };

  const matching = (test: (name: string) => boolean): [JobRow[], number[]] => {
    const matches = (name: string | null): boolean => name !== null && test(name.toLowerCase());
    const values = labels.map((label) => label.values.map(matches));
    return [
      jobs.filter(({ namespace, name, owner, queue }) => [name, `${namespace}/${name}`, owner, queue].some(matches)),
      names.flatMap((name, node) =>
        matches(name) || labels.some(({ at }, index) => values[index]![at[node]!]) ? node : [],
      ),
    ];
  };
  const whole = matching((name) => name === wanted);
  const [foundJobs, foundNodes] = whole.some(({ length }) => length > 0)
    ? whole
    : matching((name) => name.includes(wanted));
  const theirs = new Set(foundJobs.flatMap((job) => job.nodes));
  const foundNames = new Set(foundNodes.map((node) => names[node]!));
  const counts = [
    foundJobs.length > 0 && `${counted(foundJobs.length, 'job')} on ${counted(theirs.size, 'node')}`,
    foundNodes.length > 0 && counted(foundNodes.length, 'node'),
  ].filter(Boolean);
  return {
    jobs: foundJobs.length > 0 ? foundJobs : jobs.filter((job) => job.nodes.some((name) => foundNames.has(name))),
    nodes: new Set([...foundNodes, ...names.flatMap((name, node) => (theirs.has(name) ? node : []))]),
    summary: counts.length > 0 ? `Found ${counts.join(', and ')}` : 'Nothing matches',
  };
}
