import type { Cache } from '../../cache/cache.js';
import { devicesOf, type DeviceUse, deviceUseOn } from '../../cache/device-use.js';
import { type Gang, olderFirst } from '../../cache/gang.js';
import type { Decider } from '../../cycle/in-order.js';
import { isFinished } from '../../model/pod.js';
import { timesOfForecast } from '../../model/time.js';
import type { Pod } from '../../model/types.js';
import { causeOfJob, lossOf } from '../view/job-rows.js';
import { type Job, jobsIn, writtenForecast } from '../view/jobs.js';
import { unreadKinds, unreadNote } from '../view/unread.js';
import type { Explanation } from './explanation.js';
import { findSubject, type Question } from './subject.js';
import { explainWaiting, type Finding } from './waiting.js';

// Says where the pod or gang that was asked about stands.

/** Call it between rounds. With no `decider` there is only what the scheduler wrote. Throws if there is no such subject. */
export async function explain(cache: Cache, decider: Decider | undefined, question: Question): Promise<Explanation> {
  const jobs = jobsIn(cache);
  const found = findSubject(cache, jobs, question);
  const inquiry = { cache, decider, jobs };
  const finding = await ('pod' in found ? explainPod(inquiry, found.pod) : explainGang(inquiry, found.gang));
  const isPlanned = decider && (finding.state === 'waiting' || finding.state === 'fits');
  const { state, reason = null, message, ...details } = finding;
  return {
    formatVersion: 1,
    kind: found.kind,
    namespace: found.namespace,
    name: found.name,
    state,
    reason,
    message,
    ...{ reported: null, line: null, fit: null, remedy: null, forecast: null, smallerSize: null, borrowers: [] },
    devices: devicesHeldBy(cache, 'pod' in found ? [found.pod] : found.gang.members('bound', 'running')),
    ...details,
    notes: [...(found.notes ?? []), ...(finding.notes ?? []), ...(isPlanned ? unreadNote(unreadKinds(cache)) : [])],
  };
}

interface Inquiry {
  readonly cache: Cache;
  readonly decider: Decider | undefined;
  readonly jobs: readonly Job[];
}

function devicesHeldBy(cache: Cache, pods: readonly Pod[]): DeviceUse[] {
  const held = pods.flatMap((pod) => {
    const nodeInfo = cache.ledger.podInfo(pod.uid)?.nodeInfo;
    const ids = nodeInfo ? devicesOf(cache, pod, nodeInfo) : [];
    const near = ids.length > 0 ? [...deviceUseOn(cache, nodeInfo), ...deviceUseOn(cache)] : [];
    return near.filter(({ id }) => ids.includes(id));
  });
  return [...new Map(held.map((use) => [`${use.node} ${use.id}`, use])).values()];
}

async function explainPod({ cache, decider, jobs }: Inquiry, pod: Pod): Promise<Finding> {
  const { nodeName, namespace, name, schedulerName, phase } = pod;
  if (isFinished(pod)) return { state: 'finished', message: `it has ${phase.toLowerCase()}` };
  if (pod.terminating)
    return {
      state: 'terminating',
      message: `it is being deleted${pod.disruption ? `: ${pod.disruption.message}` : ''}`,
    };

  const job = jobs.find(({ placed, unbound }) => placed.includes(pod) || unbound.includes(pod))!;
  const loss = job.state === 'short' ? [`Its gang ${job.name} is short: ${lossOf(job)!.message}.`] : [];
  if (job.stranded.includes(pod))
    return { state: 'bound', reason: 'NodeDown', message: `it is bound to ${nodeName}, which is down`, notes: loss };
  if (nodeName && phase === 'Running') return { state: 'bound', message: `it is running on ${nodeName}`, notes: loss };
  if (nodeName) {
    const notes = [...loss, `It is now up to that node's kubelet: see kubectl describe pod ${name} -n ${namespace}`];
    return { state: 'bound', message: `it is bound to ${nodeName}, and has not started yet`, notes };
  }

  const reported = pod.unscheduled ?? null;
  if (!cache.profiles.has(schedulerName)) {
    const message = `it is for the scheduler ${schedulerName}, and the configuration has no profile of that name`;
    return { state: 'other-scheduler', message, reported };
  }
  const alone = { ...job, placed: [], stranded: [], unbound: [pod] };
  if (pod.gated) return { state: 'gated', message: causeOfJob({ ...alone, state: 'gated' })!.message };
  if (!decider) return { ...asWritten({ ...alone, state: 'waiting' }, job), reported, notes: loss };

  const { queue } = decider;
  const unit = queue.get(pod.uid) ?? queue.units().find(({ pods }) => pods.some(({ uid }) => uid === pod.uid))!;
  const finding = await explainWaiting(decider, jobs, unit, pod);
  return { ...finding, notes: [...loss, ...(finding.notes ?? [])] };
}

async function explainGang(inquiry: Inquiry, gang: Gang): Promise<Finding> {
  const { count, live, size } = gang;
  const job = inquiry.jobs.find((one) => one.gang === gang);
  const [unbound] = [...gang.members('waiting').sort(olderFirst), ...gang.members('idle').sort(olderFirst)];
  if (job?.state === 'gated') return { state: 'gated', message: causeOfJob(job)!.message };
  const member = unbound && (await explainPod(inquiry, unbound));
  if (job?.state === 'short') {
    // The member's first note says the same as the message.
    return {
      ...member,
      state: 'short',
      ...causeOfJob(job, member && { reason: '', message: member.message })!,
      notes: member?.notes?.slice(1) ?? [],
    };
  }
  const tally = `${live} of its ${size} members ${live === 1 ? 'is' : 'are'} bound, and its minimum is ${gang.spec?.minimum ?? 'unknown'}`;
  if (member) {
    const about = live > 0 || count.waiting === 0 ? [`This is about its member ${unbound.name}: ${tally}.`] : [];
    return { ...member, notes: [...about, ...(member.notes ?? [])] };
  }
  if (job && live > 0)
    return {
      state: 'bound',
      message: tally,
      notes: job.stranded.length > 0 ? [`However, ${lossOf(job)!.message}.`] : [],
    };
  if (count.leaving > 0) {
    const why = gang.members('leaving').find(({ disruption }) => disruption)?.disruption?.message;
    return { state: 'terminating', message: `its members are being deleted${why ? `: ${why}` : ''}` };
  }
  if (size > 0)
    return { state: 'finished', message: `${count.succeeded} of its members succeeded, and ${count.failed} failed` };

  // Volcano's controllers make no pods until the group has been admitted.
  const unit = inquiry.decider?.queue.get(gang.id);
  if (unit) return explainWaiting(inquiry.decider!, inquiry.jobs, unit, unit.pods[0]!);
  if (job && !gang.admitted) return asWritten(job, job);
  return { state: 'empty', message: 'its PodGroup has no pods, so look at the controller that should make them' };
}

/** What the scheduler wrote of a part of a job, with the forecast that it wrote for the whole. */
function asWritten(part: Job, whole: Job): Finding {
  const written = writtenForecast(whole);
  const forecast = written && { ...timesOfForecast(written), whyNone: null, waitsFor: [], waitsForCount: 0 };
  return { state: 'waiting', ...causeOfJob(part)!, forecast: forecast ?? null };
}
