// The units that wait in a cluster at rest, worked out from its objects by the life of a gang in docs/gangs.md.
import { allOf, canMeet } from './fit.js';
import { hasSucceeded, type History, isLive, isWaiting, meet } from './history.js';
import { mustFollow, partnersOf } from './links.js';
import { hasRoomFor } from './promises.js';
import type { Run } from './run.js';
import { keepsSpread } from './spread.js';
import type { Job, Need, Pod } from './types.js';

/** Pods that are entitled to start together, if there is room. */
export interface Unit {
  job: Job;
  kind: 'lone' | 'minimum' | 'replacement' | 'surplus';
  needs: Need[];
  /** All that wait, which may be more than the needs take. */
  pods: Pod[];
  /** The time from which its age counts, or the range in which that lies. */
  created: { earliest: number; latest: number };
}

export const conditionOf = ({ object }: Pod) => object.status.conditions?.find(({ type }) => type === 'PodScheduled');

export const waitingUnits = (history: History): Unit[] => history.jobs.flatMap((job: Job) => unitsOf(history, job));

/** Whether the unit could start if only `residents` took room. */
export function fitsBeside({ history, scenario, cluster, claims }: Run, unit: Unit, residents: Pod[]): boolean {
  const { job } = unit;
  const anchors = job.oneZone ? history.members(job).filter(isLive) : [];
  const nodes = history.openNodes().filter((node) => anchors.every(({ zone }: Pod) => zone === node.zone));
  if (unit.kind === 'minimum' && !hasRoomFor(job, nodes, residents)) return false;

  // A waiting pod that has been given a volume keeps it, and can go nowhere else.
  const withVolume = scenario.features.volumes
    ? history.where((pod) => isWaiting(pod) && claims.volumeNodeOf(pod))
    : [];
  const volumes = withVolume.map((pod) => ({
    node: claims.volumeNodeOf(pod),
    job: {},
    shape: { asks: { volume: 1 } },
  }));
  const pin = (pod) =>
    withVolume.includes(pod)
      ? { ...pod, shape: { ...pod.shape, asks: { ...pod.shape.asks, volume: 0 }, pinned: claims.volumeNodeOf(pod) } }
      : pod;
  const needs = unit.needs.map((need) => ({ ...need, waiting: need.waiting.map(pin) }));
  const existing = () => scenario.nodes.filter(({ name }) => cluster.get({ kind: 'node', name }));
  return canMeet(needs, nodes, [...residents, ...volumes], (placed) => keepsSpread(existing(), residents, placed));
}

export function unitOf(history: History, job: Job, kind: Unit['kind'], needs: Need[]): Unit {
  const pods = needs.flatMap((need) => need.waiting);
  return { job, kind, needs, pods, created: creationOf(history, job, kind, pods) };
}

/** A gang is as old as its PodGroup, or else as its oldest pod. A later member may count from either, or from itself. */
function creationOf(history: History, job: Job, kind: Unit['kind'], pods: Pod[]): Unit['created'] {
  const jobs: Job[] = history.unitOf(job);
  const groups = jobs.flatMap(({ name }) => history.groupCreatedMs.get(name) ?? []);
  if (kind === 'minimum' && jobs.length === 1 && groups.length === 1) return { earliest: groups[0], latest: groups[0] };
  const members = kind === 'lone' ? [] : jobs.flatMap((one) => history.members(one).filter(({ gone }: Pod) => !gone));
  const times = (some: Pod[]): number[] => [...groups, ...some.map(({ createdMs }) => createdMs)];
  return { earliest: Math.min(...times([...pods, ...members])), latest: Math.max(...times(pods)) };
}

function unitsOf(history: History, job: Job): Unit[] {
  const waiting = history.members(job).filter(isWaiting);
  if (waiting.length === 0) return [];
  const unit = (kind: Unit['kind'], ...needs: Need[]): Unit => unitOf(history, job, kind, needs);
  const counted = history.members(job).filter((pod) => isLive(pod) || hasSucceeded(pod));
  const started = counted.some(isLive);
  if (!job.dialect || (started && meet(job, counted)))
    return waiting.map((pod) => unit(job.dialect ? 'surplus' : 'lone', allOf([pod])));
  if (!started) {
    const isOver = (other: Job): boolean =>
      !history.members(other).some(isWaiting) && history.members(other).some(hasSucceeded);
    const unstarted = partnersOf(history, job, (other) => history.members(other).some(isLive), isOver);
    if (!mustFollow(history, unstarted)) return [];
    return [unit('minimum', ...unstarted.map((other) => firstNeed(history, other)))];
  }
  if (meet(job, [...counted, ...waiting]))
    return [unit('replacement', { job, counted, waiting, minimum: job.minimum })];
  // Too few exist. They go ahead if the gang is short by a loss that its records show, and not by a raised minimum.
  const showsLoss = counted.some(({ record }) => record && history.pods.get(record.next).endedAt < Infinity);
  return showsLoss && job.minimum === job.firstMinimum ? [unit('replacement', allOf(waiting))] : [];
}

/** With no live member the whole minimum is needed, unless only the last retries of a job are left. */
function firstNeed(history: History, job: Job): Need {
  const waiting = history.members(job).filter(isWaiting);
  const lastRetries = !meet(job, waiting) && meet(job, [...waiting, ...history.members(job).filter(hasSucceeded)]);
  return lastRetries ? allOf(waiting) : { job, counted: [], waiting, minimum: job.minimum };
}
