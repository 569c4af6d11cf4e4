// Says why pods do not fit.
import { describeGang } from '../model/group.js';
import { formatQuantity, formatRoughly, isAccelerator, isCardResource } from '../model/quantity.js';
import type { Pod, Status } from '../model/types.js';
import { isReplacement, type Unit } from '../model/unit.js';
import { groupAlike, hardestFirst } from './order.js';
import type { Planner } from './planner.js';
import { namesConflict } from './plugins/node-rules.js';

export interface Shortfall {
  /** How many members a greedy pass places. */
  readonly fitted: number;
  /** The first that it does not, and the nodes that each reason turns away for it. */
  readonly misfit: Pod | undefined;
  readonly reasons: ReadonlyMap<string, number>;
  /** The topology that they must share. */
  readonly phrase: string | undefined;
}

/** How many of a gang's shapes are compared with the largest node. */
const SHAPES_CHECKED = 16;

const NO_NODES: Status = { reason: 'Unschedulable', message: 'no nodes available to schedule pods' };

/** kube-scheduler's words, although the terms are those of node affinity. */
const NAMES_CONFLICT = 'pod affinity terms conflict';

/** kube-scheduler's message, from how many nodes each reason turns away. */
export function tallyOf(nodes: number, reasons: ReadonlyMap<string, number>): Status {
  const entries = [...reasons].map(([reason, count]) => `${count} ${reason}`).sort();
  return {
    reason: 'Unschedulable',
    message: `0/${nodes} nodes are available: ${entries.join(', ')}.`,
    cause: [...reasons.keys()].sort().join(),
  };
}

export function shortfallOf(planner: Planner, members: readonly Pod[]): Shortfall {
  const { cache, framework, greedy, topology } = planner;
  const tx = planner.begin();
  return cache.engine.withArena((arena) => {
    const { within = 0, phrase } = topology.closest(arena, members) ?? {};
    const [misfit] =
      members.length === 1 ? members : greedy.place(tx, hardestFirst(groupAlike(members)).flat(), within);
    const fitted = tx.placements.length;
    tx.flush();
    const reasons = misfit ? framework.diagnose(arena, misfit, within).reasons : new Map<string, number>();
    tx.rollback();
    return { fitted, misfit, reasons, phrase };
  });
}

export function describeShortfall(planner: Planner, unit: Unit, cutShort: boolean): Status {
  const nodes = planner.cache.nodes.ordered.length;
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

  // More of the same nodes would not help such a member, so it is named even if another is the first to find no room.
  const shapes = groupAlike(unit.members)
    .slice(0, SHAPES_CHECKED)
    .map(([pod]) => pod!);
  for (const pod of misfit ? [misfit, ...shapes] : []) {
    const tooLarge = exceedsEveryNode(planner, pod);
    if (tooLarge) return { reason: 'Unschedulable', message: `no node is large enough: ${tooLarge}.` };
  }
  const tooLarge = misfit && exceedsItsNodes(planner, misfit);
  if (tooLarge) {
    const cause = `no node is large enough among those that it may use: ${tooLarge}.`;
    return { reason: 'Unschedulable', message: `${cause} ${tally}`, cause: `${cause} ${causes}` };
  }
  const lead = leadFor(planner, unit.members, misfit ?? unit.members[0]!, reasons);
  const bounded = cutShort || unit.members.some((pod) => planner.framework.claims.wasCutShort(pod));
  const note = bounded ? ' The search for another arrangement was cut short at its limit, so one may exist.' : '';
  const which = shapes.length > 1 ? misfit?.name : fitted > 0 ? 'the next' : needed > 1 ? 'the first' : 'it';
  const next = misfit ? ` ${fitted > 0 ? 'With those placed, for' : 'For'} ${which}, ${tally}` : '';
  const who = linkedGangsOf(unit);
  const must = isReplacement(unit) ? 'it has to replace' : `must start together${who}`;
  const count =
    needed === 1
      ? `The one member that ${isReplacement(unit) ? must : 'it needs'} does not fit`
      : misfit
        ? `${fitted} of the ${needed} members that ${must} fit`
        : `The ${needed} members that ${must} do not fit`;
  // In tenths, so that a large gang's pods are not all written to whenever one more would fit.
  const progress = Math.floor((10 * fitted) / needed);
  return {
    reason: 'Unschedulable',
    message: `${lead.needs}; ${lead.free}. ${count}${where}.${next}${note}`,
    cause: `${lead.needs}${who} ${progress} ${needed}${where}${note} ${causes}`,
  };
}

/** What the members need of the resource that stops them, and how much is free on the nodes that they may use. */
function leadFor(
  { cache, framework }: Planner,
  members: readonly Pod[],
  misfit: Pod,
  reasons: Shortfall['reasons'],
): { needs: string; free: string } {
  const rank = (name: string): number =>
    2 * (reasons.get(name === 'pods' ? 'Too many pods' : `Insufficient ${name}`) ?? 0) +
    (isAccelerator(name) ? 1 : name === 'cpu' ? 0.5 : 0);
  const asked = [...misfit.shape.requests.keys(), 'pods'].filter((name) => !isCardResource(name));
  const name = asked.sort((a, b) => rank(b) - rank(a))[0]!;
  const need = members.reduce((sum, { shape }) => sum + (name === 'pods' ? 1n : (shape.requests.get(name) ?? 0n)), 0n);
  const [account, suits] = [cache.ledger.account(name), framework.suits(misfit)];
  let [free, elsewhere] = [0, 0];
  for (const nodeInfo of cache.nodes.ordered) {
    const unused = account.unusedAt(nodeInfo.slot);
    if (unused > 0 && suits(nodeInfo)) free += unused;
    else if (unused > 0) elsewhere += unused;
  }
  const amount = formatRoughly(name, BigInt(free));
  const where = elsewhere > 0 ? ' on nodes that it may use' : '';
  return {
    needs: `needs ${formatQuantity(name, need)} ${name}`,
    free: `${amount} ${amount === '1' ? 'is' : 'are'} free${where}${free >= need ? ', but not where its members fit' : ''}`,
  };
}

function linkedGangsOf({ needs }: Unit): string {
  if (needs.length === 1) return '';
  const names = needs.slice(0, 3).map(({ gang }) => describeGang(gang));
  return ` in the linked gangs ${names.join(', ')}${needs.length > 3 ? ` and ${needs.length - 3} more` : ''}`;
}

function exceedsEveryNode(planner: Planner, pod: Pod): string | undefined {
  const { engine, ledger } = planner.cache;
  return exceeds(planner, pod, (name) =>
    BigInt(engine.kernels.best(ledger.account(name).total.column.at, engine.count, Infinity)),
  );
}

/** Only the nodes whose labels and taints suit it, if any do. */
function exceedsItsNodes(planner: Planner, pod: Pod): string | undefined {
  const nodes = planner.framework.usableNodes([pod]);
  if (nodes.length === 0) return undefined;
  return exceeds(planner, pod, (name, enough) => {
    let largest = 0n;
    for (const { node } of nodes) {
      const amount = node!.allocatable.get(name) ?? 0n;
      if (amount > largest) largest = amount;
      if (largest >= enough) break;
    }
    return largest;
  });
}

/** `largestOf` may stop looking once it has found `enough`. */
function exceeds(
  { framework }: Planner,
  pod: Pod,
  largestOf: (name: string, enough: bigint) => bigint,
): string | undefined {
  for (const { name } of framework.fitTerms(pod)) {
    const amount = pod.shape.requests.get(name);
    if (amount === undefined) continue;
    const largest = largestOf(name, amount);
    if (amount > largest)
      return `${pod.name} needs ${formatQuantity(name, amount)} ${name}, and the most that a node has is ${formatQuantity(name, largest)}`;
  }
  return undefined;
}
