// Says why pods do not fit.
import { describeGang } from '../model/group.js';
import { formatQuantity } from '../model/quantity.js';
import type { Pod, Wait } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { groupAlike, hardestFirst } from './order.js';
import type { Planner } from './planner.js';
import { namesConflict } from './rules/node-rules.js';

export interface Shortfall {
  /** How many members a greedy pass seats. */
  readonly fitted: number;
  /** The first that it does not, and the nodes that each reason turns away for it. */
  readonly misfit: Pod | undefined;
  readonly reasons: ReadonlyMap<string, number>;
  /** The topology that they must share. */
  readonly phrase: string | undefined;
}

const NO_NODES: Wait = { reason: 'Unschedulable', message: 'no nodes available to schedule pods' };

/** kube-scheduler's words, although the terms are those of node affinity. */
const NAMES_CONFLICT = 'pod affinity terms conflict';

/** kube-scheduler's message, from how many nodes each reason turns away. */
export function tallyOf(nodes: number, reasons: ReadonlyMap<string, number>): Wait {
  const entries = [...reasons].map(([reason, count]) => `${count} ${reason}`).sort();
  return {
    reason: 'Unschedulable',
    message: `0/${nodes} nodes are available: ${entries.join(', ')}.`,
    cause: [...reasons.keys()].sort().join(),
  };
}

export function shortfallOf(planner: Planner, members: readonly Pod[]): Shortfall {
  const { cluster, judge, greedy, topology } = planner;
  const trial = planner.trial();
  return cluster.engine.withArena((arena) => {
    const { within = 0, phrase } = topology.closest(arena, members) ?? {};
    const [misfit] =
      members.length === 1 ? members : greedy.place(trial, hardestFirst(groupAlike(members)).flat(), within);
    const fitted = trial.seats.length;
    trial.charge();
    const reasons = misfit ? judge.diagnose(arena, misfit, within).reasons : new Map<string, number>();
    trial.undo();
    return { fitted, misfit, reasons, phrase };
  });
}

export function describeShortfall(planner: Planner, unit: Unit, cutShort: boolean): Wait {
  const nodes = planner.cluster.sites.ordered.length;
  if (nodes === 0) return NO_NODES;
  const { fitted, misfit, reasons, phrase } = shortfallOf(planner, unit.members);
  const { message: tally, cause: causes } =
    misfit && namesConflict(misfit.shape)
      ? { message: `0/${nodes} nodes are available: ${NAMES_CONFLICT}.`, cause: NAMES_CONFLICT }
      : tallyOf(nodes, reasons);
  const where = phrase ? ` ${phrase}` : '';
  if (unit.needs.length === 0) {
    const { length } = unit.members;
    const together = length > 1 ? ` ${fitted} of the ${length} members that its subgroup needs fit.` : '';
    return {
      reason: 'Unschedulable',
      message: `${tally}${together}${phrase ? ` It must run with its gang${where}.` : ''}`,
      cause: causes,
    };
  }

  const needed = unit.members.length;
  const who = subjectOf(unit);
  const tooLarge = misfit && exceedsEveryNode(planner, misfit);
  if (tooLarge) return { reason: 'Unschedulable', message: `${who}: no node is large enough: ${tooLarge}.` };
  const bounded = cutShort || unit.members.some((pod) => planner.judge.claims.wasCutShort(pod));
  const note = bounded ? ' The search for another arrangement was cut short at its limit, so one may exist.' : '';
  const next = misfit ? ` For ${misfit.name}, ${tally}` : '';
  const count = misfit
    ? `${fitted} of the ${needed} members that must start together fit`
    : `the ${needed} members that must start together do not fit`;
  // In tenths, so that a large gang's pods are not all written to whenever one more would fit.
  const progress = Math.floor((10 * fitted) / needed);
  return {
    reason: 'Unschedulable',
    message: `${who}: ${count}${where}.${next}${note}`,
    cause: `${who} ${progress} ${needed}${where}${note} ${causes}`,
  };
}

function subjectOf({ needs }: Unit): string {
  const names = needs.slice(0, 3).map(({ gang }) => describeGang(gang));
  if (needs.length === 1) return `gang ${names[0]}`;
  return `linked gangs ${names.join(', ')}${needs.length > 3 ? ` and ${needs.length - 3} more` : ''}`;
}

function exceedsEveryNode({ cluster, judge }: Planner, pod: Pod): string | undefined {
  const { engine, ledger } = cluster;
  for (const { name } of judge.fitTerms(pod)) {
    const amount = pod.shape.requests.get(name);
    if (amount === undefined) continue;
    const largest = BigInt(engine.kernels.best(ledger.account(name).total.column.at, engine.count, Infinity));
    if (amount > largest)
      return `${pod.name} needs ${formatQuantity(name, amount)} ${name}, and the most that a node has is ${formatQuantity(name, largest)}`;
  }
  return undefined;
}
