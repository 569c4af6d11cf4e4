// What must hold once the faults have stopped and the scheduler has had its time. Nothing here asks the scheduler.
import { allOf, brokenRule, neighboursOn } from './fit.js';
import { hasSucceeded, isLive, isWaiting, takesRoom } from './history.js';
import { cpuOf, mayBeBarredBy, mostCpuOf, useOf } from './ranks.js';
import type { Run } from './run.js';
import type { Job, Node, Pod } from './types.js';
import { conditionOf, fitsBeside, type Unit, unitOf, waitingUnits } from './units.js';

/** A waiting unit that may have a hold, and the most that it could be holding, as pods that take that room. */
interface Holder {
  unit: Unit;
  held: Pod[];
}

interface HeldUp {
  /** The units that fit, and wait for a hold. */
  excused: Set<Unit>;
  /** The units that may have one. */
  owners: Unit[];
}

export function checkNoneIsPartial({ history, safety, fail }: Run): void {
  for (const pod of history.where((pod) => isLive(pod) && !safety.settled.has(pod)))
    fail('partial', `${pod.name} is left bound by a commit that neither completed nor was rolled back`);
}

export function checkEveryWaitHasAReason({ history, fail }: Run): void {
  for (const pod of history.where(isWaiting)) {
    const { name } = pod;
    const condition = conditionOf(pod);
    if (!condition?.reason || !condition.message) fail('reason', `${name} waits with no reason`);
    else if (condition.reason === 'SchedulerError') fail('reason', `${name} still says: ${condition.message}`);
  }
}

/**
 * A unit that fits may wait only for a hold: that of a unit which may bar it, and which can start once the work that
 * can end has ended.
 *
 * Excuses build on one another, starting from none, so that a ring of units that wait for each other has none.
 */
export function checkNothingThatFitsWaits(run: Run): HeldUp {
  const { history, fail } = run;
  const residents: Pod[] = history.where(takesRoom);
  const units = waitingUnits(history);
  const unexcused = new Set(units.filter((unit) => fitsBeside(run, unit, residents)));
  const excused = new Set<Unit>();
  const verified = new Map<Unit, Holder>(unadmitted(run).map((unit) => [unit, { unit, held: [quotaOf(unit)] }]));
  for (let before = Infinity; unexcused.size > 0 && unexcused.size < before;) {
    before = unexcused.size;
    const stalled = new Set([...unexcused].filter((unit) => isNeededByItsGang(run, unit)).map(({ job }) => job));
    for (const unit of units) {
      const holder = !unexcused.has(unit) && !verified.has(unit) && asHolder(run, unit, residents, stalled);
      if (holder) verified.set(unit, holder);
    }
    for (const unit of unexcused) {
      const mayBar = mayBeBarredBy(unit, residents);
      const holders = [...verified.values()].filter((holder) => mayBar(holder.unit));
      if (!isKeptOut(run, unit, residents, holders)) continue;
      unexcused.delete(unit);
      excused.add(unit);
    }
  }
  for (const { pods } of unexcused) fail('waiting', `${pods.map(({ name }) => name)} could start`);
  return { excused, owners: [...new Set([...verified.keys(), ...excused])] };
}

/** A few holders are nearly always enough, and are far cheaper to try than hundreds. */
const isKeptOut = (run: Run, unit: Unit, residents: Pod[], holders: Holder[]): boolean =>
  [holders.slice(0, 4), holders].some(
    (some) => !fitsBeside(run, unit, [...residents, ...some.flatMap(({ held }) => held)]),
  );

/** A unit that only a hold keeps out must say whose it is, and must not make an autoscaler buy nodes. */
export function checkHoldsAreNamed({ history, fail }: Run, { excused, owners }: HeldUp): void {
  const residents: Pod[] = history.where(takesRoom);
  for (const unit of excused) {
    const { pods } = unit;
    const { reason, message = '' } = conditionOf(pods[0]) ?? {};
    const names = new Set(message.match(/[\w-]+\/[\w-]+/g));
    const isNamed = ({ job, name }: Pod): boolean =>
      [`${job.namespace}/${job.name}`, `${job.namespace}/${name}`, ...(job.links ?? [])].some((one) => names.has(one));
    if (
      reason === 'Unschedulable' ||
      !owners.filter((owner) => owner.pods.some(isNamed)).some(mayBeBarredBy(unit, residents))
    )
      fail('reason', `${pods[0].name} fits but for a hold, and says ${reason}: ${message}`);
  }
}

/** Whether a running gang cannot finish without the unit. */
function isNeededByItsGang({ history }: Run, { kind, job }: Unit): boolean {
  const placed = history.members(job).filter((pod: Pod) => isLive(pod) || hasSucceeded(pod));
  return kind === 'replacement' || (kind === 'surplus' && cpuOf(placed) < (job.promised ?? 0));
}

/** `stalled` are the jobs that cannot end, because they wait for members of their own. */
function asHolder(run: Run, unit: Unit, residents: Pod[], stalled: ReadonlySet<Job>): Holder | undefined {
  if (unit.kind === 'lone' && !unit.job.queue) return undefined;
  const canEnd = ({ job, endedAt }: Pod): boolean =>
    endedAt < Infinity || (job.finite && !stalled.has(job) && !(job === unit.job && unit.kind === 'replacement'));
  const lasting = residents.filter((pod) => !canEnd(pod));
  if (!fitsBeside(run, unit, lasting)) return undefined;
  const onNodes = run.history.openNodes().flatMap((node: Node) => mostHeldOn(node, unit, lasting));
  return { unit, held: [...onNodes, quotaOf(unit)] };
}

const quotaOf = (unit: Unit) => ({
  job: { queue: unit.job.queue },
  shape: { asks: { cpu: mostCpuOf(unit) } },
  endedAt: Infinity,
});

/** The groups that have no pods yet, each with one stand-in for its `minResources`. */
function unadmitted({ history, owners, cluster }: Run): Unit[] {
  const exists = ({ namespace, name }: Job) => cluster.get({ kind: 'volcanoGroup', namespace, name });
  return [...owners.podless.values()]
    .filter((job) => exists(job) && history.members(job).length === 0)
    .map((job) => {
      const standIn = { job, name: job.name, shape: { asks: { cpu: job.admittedFor } } };
      // Only the pods state a priority, and there are none yet.
      return { ...unitOf(history, job, 'minimum', [allOf([standIn])]), job: { ...job, priority: 0 } };
    });
}

/** A group with no pods may wait only for its cap, which the units that may bar it can hold. */
export function checkAdmissions(run: Run): void {
  const residents: Pod[] = run.history.where(takesRoom);
  const groups = unadmitted(run);
  const rivals = [...groups, ...waitingUnits(run.history)];
  for (const unit of groups) {
    const { queue, name, admittedFor } = unit.job;
    const ahead = rivals.filter((other) => other.job.queue === queue).filter(mayBeBarredBy(unit, residents));
    const taken = ahead.reduce((sum, other) => sum + mostCpuOf(other), useOf(queue, residents));
    if (taken + admittedFor! <= (queue?.cap ?? Infinity)) run.fail('waiting', `the group ${name} could be admitted`);
  }
}

/** As a pod in no queue. A hold takes every free device of a node on which it claims any. */
function mostHeldOn(node: Node, unit: Unit, lasting: Pod[]): object[] {
  const neighbours = neighboursOn(node, lasting);
  const asks = { cpu: 0, gpu: 0, pods: 0, device: 0 };
  for (const { shape } of unit.pods.filter((pod) => !brokenRule(pod, node, neighbours))) {
    for (const name of ['cpu', 'gpu', 'pods']) asks[name] += shape.asks[name];
    if (shape.asks.device) asks.device = node.room.device;
  }
  if (unit.kind === 'minimum' && unit.job.promised) [asks.cpu, asks.pods] = [unit.job.promised, unit.job.shapes.length];
  for (const name in asks) asks[name] = Math.min(asks[name], node.room[name] ?? 0);
  return asks.pods > 0 ? [{ node: node.name, job: {}, shape: { asks } }] : [];
}
