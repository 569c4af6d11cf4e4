// Explains a unit that is in the queue.
import { statusOf } from '../../cycle/decision.js';
import type { Cache } from '../../cache/cache.js';
import type { Decider } from '../../cycle/in-order.js';
import { compareText } from '../../model/intern.js';
import { hasClaims } from '../../model/pod-claims.js';
import type { Pod } from '../../model/types.js';
import { isGang, sizeOf, type Unit } from '../../model/unit.js';
import { groupAlike, hardestFirst } from '../../plan/order.js';
import type { Planner } from '../../plan/planner.js';
import { type Shortfall, shortfallOf } from '../../plan/shortfall.js';
import { nameOfUnit, queueOfUnit } from '../names.js';
import { type Borrower, borrowersFrom } from '../view/borrowers.js';
import type { Job } from '../view/jobs.js';
import { notAdmitted, onceEvicted } from '../view/line.js';
import { queuesIn } from '../view/queues.js';
import type { Explanation, Fit, Place, Rival } from './explanation.js';
import { modelsFor } from './more-nodes.js';
import { Rehearsal, type Turn } from './rehearsal.js';
import { findRemedy } from './remedy.js';
import { smallerSizeOf } from './smaller.js';
import { timingOf } from './timing.js';

const RIVALS_NAMED = 10;

export type Finding = Pick<Explanation, 'state' | 'message'> & Partial<Explanation>;

/** `pod` is the member that was asked about. */
export async function explainWaiting(decider: Decider, jobs: readonly Job[], unit: Unit, pod: Pod): Promise<Finding> {
  const { planner } = decider;
  const { cache } = planner;
  const rehearsal = new Rehearsal(decider, unit);
  const { decision, ahead, isShortOfRoom, shortfall, smallerSize } = await rehearsal.run(async (turn) => {
    const isShortOfRoom =
      'obstacle' in turn.decision && turn.decision.obstacle !== 'refused' && !cache.quotas.problem(unit.members);
    // A group with no pods yet has nothing to fit on a node.
    const hasPods = isShortOfRoom && unit.kind !== 'admission';
    return {
      ...turn,
      isShortOfRoom,
      shortfall: hasPods ? shortfallAt(turn, planner, unit) : undefined,
      smallerSize: hasPods ? await smallerSizeOf(planner, unit) : null,
    };
  });
  const common = { reported: pod.unscheduled ?? null, line: placeOf(decider, unit, ahead) };
  const notes = pod.nominatedNodeName
    ? [`The scheduler is making room for ${pod.name} on ${pod.nominatedNodeName}.`]
    : [];

  if (decision.type === 'bind' || decision.type === 'admit') {
    const placement = (decision.type === 'bind' ? decision.placements : []).find(
      (placement) => placement.pod.uid === pod.uid,
    );
    const where =
      decision.type === 'admit'
        ? 'its PodGroup would be admitted'
        : placement
          ? `${pod.name} would go to ${placement.nodeInfo.name}`
          : `${pod.name} would take its turn after the gang's minimum`;
    notes.push(
      `If it goes on waiting, check that a scheduler named ${unit.profile.name} is running, and read its log.`,
    );
    return { ...common, state: 'fits', message: `nothing is in its way, and ${where}`, notes };
  }

  const { reason, message } = unit.kind === 'admission' ? notAdmitted(decision.status) : statusOf(decision, pod);
  if (decision.type === 'preempt' && decision.victims.length > 0) notes.push(onceEvicted(decision.victims.length));
  if (!isShortOfRoom) return { ...common, state: 'waiting', reason, message, notes };
  const forecast = timingOf(decider, unit);
  const neediest = shortfall?.misfit ?? hardestFirst(groupAlike(unit.members))[0]![0]!;
  const remedy = await findRemedy(rehearsal, shortfall ? modelsFor(planner, neediest, unit.members) : []);
  if (rehearsal.isSpent)
    notes.push(`The search for more nodes or quota was cut short at its limit${remedy ? ', so less may do' : ''}.`);
  else if (!remedy && unit.members.some(hasClaims))
    notes.push('No count of nodes was found, but more may still help: the copies tried have no devices or volumes.');
  else if (!remedy) notes.push('Neither more quota nor copies of the nodes that suit it best would let it start.');
  const fit = shortfall ? fitOf(cache, unit, shortfall) : null;
  const borrowers = borrowersOf(cache, jobs, unit, decision.obstacle === 'no-room' ? shortfall : undefined);
  return { ...common, state: 'waiting', reason, message, fit, remedy, forecast, smallerSize, borrowers, notes };
}

/** Who holds its queue's share of a resource that the nodes lack for it. */
function borrowersOf(cache: Cache, jobs: readonly Job[], unit: Unit, shortfall: Shortfall | undefined): Borrower[] {
  const views = shortfall && cache.quotas.usage.counting ? queuesIn(cache, jobs, []) : [];
  const own = views.find(({ queue }) => queue.spec.id === unit.queue);
  const lacks = (name: string): boolean => shortfall!.reasons.has(`Insufficient ${name}`);
  return own ? borrowersFrom(cache, views, own, lacks) : [];
}

/** `shortfallOf` takes a lone pod not to fit, but one that its queue holds back may. */
function shortfallAt({ decision }: Turn, planner: Planner, { members }: Unit): Shortfall {
  const shortfall = shortfallOf(planner, members);
  const fits =
    members.length === 1 &&
    'obstacle' in decision &&
    decision.obstacle !== 'no-room' &&
    planner.greedy.bestNode(members[0]!, 0);
  return fits ? { ...shortfall, fitted: 1, misfit: undefined, reasons: new Map() } : shortfall;
}

function placeOf({ planner: { cache }, queue }: Decider, unit: Unit, turns: Turn['ahead']): Place {
  // Surplus members join the queue only in the rehearsal.
  const ahead = turns.filter(({ unit }) => queue.get(unit.key) === unit);
  const rivalOf = ({ unit, starts }: Turn['ahead'][number]): Rival => ({
    kind: isGang(unit) ? 'gang' : 'pod',
    name: nameOfUnit(unit),
    pods: sizeOf(unit),
    queue: queueOfUnit(cache, unit),
    priority: unit.priority,
    starts,
  });
  return {
    position: ahead.length + 1,
    length: queue.units().length,
    queue: queueOfUnit(cache, unit),
    priority: unit.priority,
    ahead: ahead.slice(0, RIVALS_NAMED).map(rivalOf),
  };
}

function fitOf(cache: Cache, { members }: Unit, { fitted, misfit, reasons, phrase }: Shortfall): Fit {
  return {
    members: members.length,
    fitting: fitted,
    within: phrase ?? null,
    misfit: misfit?.name ?? null,
    nodes: cache.nodes.ordered.length,
    turnedAway: [...reasons]
      .map(([rule, nodes]) => ({ rule, nodes }))
      .sort((a, b) => b.nodes - a.nodes || compareText(a.rule, b.rule)),
  };
}
