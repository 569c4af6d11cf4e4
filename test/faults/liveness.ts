// What must hold once the faults have stopped and the scheduler has had its time.
import { allOf, canMeet } from './fit.js';
import { hasSucceeded, isLive, isWaiting, meet, takesRoom } from './history.js';
import { mustFollow, partnersOf } from './links.js';
import { hasRoomFor } from './promises.js';
import { keepsSpread } from './spread.js';

const conditionOf = ({ object }) => object.status.conditions?.find(({ type }) => type === 'PodScheduled');

export function checkNoneIsPartial({ history, safety, fail }) {
  for (const pod of history.where((pod) => isLive(pod) && !safety.settled.has(pod)))
    fail('partial', `${pod.name} is left bound by a commit that neither completed nor was rolled back`);
}

export function checkEveryWaitHasAReason({ history, fail }) {
  for (const pod of history.where(isWaiting)) {
    const { name } = pod;
    const condition = conditionOf(pod);
    if (!condition?.reason || !condition.message) fail('reason', `${name} waits with no reason`);
    else if (condition.reason === 'SchedulerError') fail('reason', `${name} still says: ${condition.message}`);
  }
}

/** A hold keeps a node's or a queue's room idle on purpose, but only while there are pods that can end. */
export function isHeldUp({ history, leaders }) {
  const saysSo = (pod) => isWaiting(pod) && / is held for gang /.test(conditionOf(pod)?.message);
  const held = leaders.holdsRoom || history.where(saysSo).length > 0;
  return held && history.where((pod) => isLive(pod) && pod.job.finite).length > 0;
}

export function checkNothingThatFitsWaits({ history, scenario, cluster, claims, fail }) {
  // A waiting pod that has been given a volume keeps it, and can go nowhere else.
  const withVolume = history.where((pod) => isWaiting(pod) && claims.volumeNodeOf(pod));
  const volumes = withVolume.map((pod) => ({
    node: claims.volumeNodeOf(pod),
    job: {},
    shape: { asks: { volume: 1 } },
  }));
  const pin = (pod) =>
    withVolume.includes(pod)
      ? { ...pod, shape: { ...pod.shape, asks: { ...pod.shape.asks, volume: 0 }, pinned: claims.volumeNodeOf(pod) } }
      : pod;
  const residents = [...history.where(takesRoom), ...volumes];
  const existing = scenario.nodes.filter(({ name }) => cluster.get({ kind: 'node', name }));

  for (const job of history.jobs) {
    const anchors = scenario.nodes.filter(
      ({ name }) => job.oneZone && history.members(job).some((pod) => isLive(pod) && pod.node === name),
    );
    const nodes = history.openNodes().filter((node) => anchors.every(({ zone }) => zone === node.zone));
    for (const needs of waysForward(history, job))
      if (
        canMeet(
          needs.map((need) => ({ ...need, waiting: need.waiting.map(pin) })),
          nodes,
          residents,
          (placed) => keepsSpread(existing, residents, placed),
        )
      )
        fail('waiting', `${needs.flatMap(({ waiting }) => waiting.map(({ name }) => name))} could start`);
  }
}

/** Each set of needs that entitles some of the job's pods to start, by the life of a gang in docs/gangs.md. */
function waysForward(history, job) {
  const waiting = history.members(job).filter(isWaiting);
  if (waiting.length === 0) return [];
  const counted = history.members(job).filter((pod) => isLive(pod) || hasSucceeded(pod));
  const started = counted.some(isLive);
  if (!job.dialect || (started && meet(job, counted))) return waiting.map((pod) => [allOf([pod])]);
  if (!started) {
    const unstarted = partnersOf(history, job, (other) => history.members(other).some(isLive));
    if (!mustFollow(history, unstarted) || !hasRoomFor(job, history.openNodes(), history.where(takesRoom))) return [];
    return [unstarted.map((other) => firstNeed(history, other))];
  }
  if (meet(job, [...counted, ...waiting])) return [[{ job, counted, waiting, minimum: job.minimum }]];
  // Too few exist. They go ahead if the gang is short by a loss that its records show, and not by a raised minimum.
  const showsLoss = counted.some(({ record }) => record && history.pods.get(record.next).endedAt < Infinity);
  return showsLoss && job.minimum === job.firstMinimum ? [[allOf(waiting)]] : [];
}

/** With no live member the whole minimum is needed, unless only the last retries of a job are left. */
function firstNeed(history, job) {
  const waiting = history.members(job).filter(isWaiting);
  const lastRetries = !meet(job, waiting) && meet(job, [...waiting, ...history.members(job).filter(hasSucceeded)]);
  return lastRetries ? allOf(waiting) : { job, counted: [], waiting, minimum: job.minimum };
}
