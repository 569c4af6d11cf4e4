// The cluster as plain numbers, so that its future can be played out between rounds without touching the cache.
import { amountOf, type Queue } from '../cache/quota/queue.js';
import { describeGang } from '../model/group.js';
import { lastStartOn } from '../model/node.js';
import { isCardResource } from '../model/quantity.js';
import type { Pod, Resources, Shape } from '../model/types.js';
import { compareUnits, type Unit } from '../model/unit.js';
import { chargedFor, withLaterMembers } from '../plan/later-members.js';
import { groupAlike } from '../plan/order.js';
import type { Planner } from '../plan/planner.js';

/** Stands for the run time of a pod that can end and has no limit. Any time this far off is no forecast. */
export const UNKNOWN_MS = 1e15;

/** Jobs further back than either of these get no forecast. */
const MOST_JOBS = 10_000;
const MOST_SIZES = 256;
const PODS_PER_SLICE = 2000;

/** One amount for each of the outlook's `resources`. */
export type Vector = readonly number[];

/** Pods that ask for the same, and may use the same nodes. */
export interface Size {
  readonly amounts: Vector;
  readonly nodes: readonly number[];
  /** By node, where maintenance sets one. */
  readonly lastStarts: ReadonlyMap<number, number>;
}

/** What running and waiting jobs have in common. */
export interface Work {
  readonly name: string;
  /** With the grace period. `UNKNOWN_MS` if there is no limit, and Infinity if it cannot end. */
  readonly limitMs: number;
  /** What it counts as in each of its queues. */
  readonly quota: ReadonlyMap<Queue, Vector>;
}

export interface Job extends Work {
  readonly unit: Unit;
  readonly place: number;
  readonly queue: Queue | undefined;
  readonly parts: readonly { readonly size: Size; readonly count: number }[];
  /** Equal for jobs that can start under the same conditions. */
  readonly cohort: string;
}

export interface Seat {
  readonly node: number;
  readonly amounts: Vector;
}

export interface Run extends Work {
  readonly seats: readonly Seat[];
  readonly startedAt: number;
  readonly goneBy: number;
}

export interface Outlook {
  readonly now: number;
  readonly resources: readonly string[];
  readonly totals: Resources;
  readonly allocatable: readonly Vector[];
  readonly running: readonly Run[];
  /** In order of rank. */
  readonly waiting: readonly Job[];
  readonly isCutShort: boolean;
}

/** Call each step between rounds. `units` is everything that waits. */
export function* outlookOf(planner: Planner, units: readonly Unit[]): Generator<void, Outlook> {
  const { cache, framework } = planner;
  const { quotas, timeLimits, pods } = cache;
  const now = cache.clock.now();
  const nodeInfos = cache.nodes.ordered;
  const totals = new Map(quotas.totals);
  const resources = [...totals.keys()].filter((name) => !isCardResource(name));
  const vectorOf = (room: Resources, count: number): Vector =>
    resources.map((name) => Number(amountOf(room, name)) + (name === 'pods' ? count : 0));
  const byShape = new Map<Shape, Vector>();
  const asked = ({ shape }: Pod): Vector =>
    byShape.get(shape) ?? byShape.set(shape, vectorOf(shape.requests, 1)).get(shape)!;
  const quotaOf = (members: readonly Pod[]): Work['quota'] =>
    new Map(
      quotas.usage.counting ? Array.from(quotas.demandOf(members), ([queue, room]) => [queue, vectorOf(room, 0)]) : [],
    );
  const allocatable = nodeInfos.map(({ node }) => vectorOf(node!.allocatable, 0));
  const charged = nodeInfos.map(({ podInfos }) => podInfos.map(({ pod }) => pod));
  let read = 0;

  const jobs = new Map<string, { members: Pod[]; seats: Seat[]; goneBy: number }>();
  for (const [node, members] of charged.entries()) {
    for (const pod of members) {
      if (++read % PODS_PER_SLICE === 0) yield;
      const goneBy = Math.min(timeLimits.goneBy(pod), pod.canEnd && !pod.terminating ? now + UNKNOWN_MS : Infinity);
      const key = `${pod.membership?.gang ?? pod.uid} ${pod.terminating} ${pod.shape.runMs} ${goneBy < now + UNKNOWN_MS} ${pod.canEnd}`;
      const job = jobs.get(key) ?? jobs.set(key, { members: [], seats: [], goneBy }).get(key)!;
      job.members.push(pod);
      job.seats.push({ node, amounts: asked(pod) });
      job.goneBy = Math.max(job.goneBy, goneBy);
    }
  }
  const running: Run[] = [];
  for (const { members, seats, goneBy } of jobs.values()) {
    if (++read % PODS_PER_SLICE === 0) yield;
    const pod = members[0]!;
    const name = pod.membership ? describeGang(pod.membership.gang) : `${pod.namespace}/${pod.name}`;
    const limitMs = limitOf([pod]);
    running.push({ name, limitMs, quota: quotaOf(members), seats, startedAt: pods.startOf(pod), goneBy });
  }

  const suited = new Map<string, Omit<Size, 'amounts'>>();
  const sizes = new Map<string, Size>();
  const waiting: Job[] = [];
  for (const unit of units.toSorted(compareUnits).slice(0, MOST_JOBS)) {
    if ((read += 8) % PODS_PER_SLICE < 8) yield;
    if (unit.blocked || quotas.problem(unit.members) || unit.members.some(({ problem }) => problem)) continue;
    const members = membersOf(planner, unit);
    const groups = groupAlike(members);
    if (
      groups.some(([pod]) => [...pod!.shape.requests.keys()].some((name) => !totals.has(name) && !isCardResource(name)))
    )
      continue;
    const keys: string[] = [];
    const parts = groups.map((group) => {
      const pod = group[0]!;
      const limit = cache.nodes.dueForMaintenance.size > 0 ? pod.shape.runMs : '';
      const rules = `${pod.schedulerName} ${pod.shape.nodeRulesKey} ${pod.shape.cards?.key} ${limit}`;
      if (!suited.has(rules)) {
        const suits = framework.suits(pod);
        const nodes = nodeInfos.flatMap((nodeInfo, node) => (suits(nodeInfo) ? node : []));
        const closing = nodes.filter((node) => nodeInfos[node]!.node!.unavailableFrom !== undefined);
        const lastStarts = new Map(closing.map((node) => [node, lastStartOn(nodeInfos[node]!.node!, pod.shape)]));
        suited.set(rules, { nodes, lastStarts });
      }
      const key = `${rules} ${asked(pod).join()}`;
      if (!sizes.has(key)) sizes.set(key, { amounts: asked(pod), ...suited.get(rules)! });
      keys.push(`${key} ${group.length}`);
      return { size: sizes.get(key)!, count: group.length };
    });
    if (sizes.size > MOST_SIZES) break;
    const limitMs = limitOf(members);
    waiting.push({
      name: unit.label,
      limitMs,
      quota: quotaOf(chargedFor(unit)),
      unit,
      place: waiting.length,
      queue: quotas.usage.tree.get(unit.queue),
      parts,
      cohort: [unit.queue, unit.pods[0]!.namespace, unit.priority, limitMs, ...keys].join(' '),
    });
  }
  return {
    now,
    resources,
    totals,
    allocatable,
    running,
    waiting,
    isCutShort: units.length > MOST_JOBS || sizes.size > MOST_SIZES,
  };
}

const limitOf = (pods: readonly Pod[]): number =>
  pods.reduce((most, { shape, canEnd }) => Math.max(most, shape.runMs ?? (canEnd ? UNKNOWN_MS : Infinity)), 0);

/** A group with no pods yet is taken to divide its `minResources` equally among its minimum. */
function membersOf(planner: Planner, unit: Unit): readonly Pod[] {
  if (unit.kind !== 'admission') return withLaterMembers(planner, unit).members;
  const whole = unit.members[0]!;
  const count = Math.max(1, planner.cache.gangs.get(unit.key)?.spec?.minimum ?? 1);
  const each = [...whole.shape.requests].filter(([name]) => name !== 'pods');
  const requests = new Map(each.map(([name, amount]) => [name, amount / BigInt(count)]));
  return new Array<Pod>(count).fill({ ...whole, shape: { ...whole.shape, requests } });
}
