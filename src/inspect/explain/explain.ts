// Finds the pod or gang that was asked about, and says where it stands.
import type { Cache } from '../../cache/cache.js';
import { type Gang, olderFirst } from '../../cache/gang.js';
import type { Decider } from '../../cycle/in-order.js';
import type { Api } from '../../kube/api.js';
import { describeGang } from '../../model/group.js';
import { resourceName } from '../../model/kinds.js';
import { isFinished } from '../../model/pod.js';
import { fields, list, text } from '../../model/raw.js';
import type { Pod } from '../../model/types.js';
import type { Explanation, Subject } from './explanation.js';
import { Rehearsal } from './rehearsal.js';
import { timingOf } from './timing.js';
import { explainWaiting, type Finding } from './waiting.js';

/** Call it between rounds. Throws if there is no such pod or gang. */
export async function explain(decider: Decider, api: Api, subject: Subject): Promise<Explanation> {
  const { cache } = decider.planner;
  const { kind, namespace, name } = subject;
  const [found] = (kind === 'pod' ? podsNamed : gangsNamed)(cache, name).filter((one) => one.namespace === namespace);
  if (!found) throw new Error(`there is no ${kind} ${name} in the namespace ${namespace}${hintFor(cache, subject)}`);
  const finding = await ('pod' in found ? explainPod(decider, api, found.pod) : explainGang(decider, api, found.gang));
  const {
    state,
    reason = null,
    message,
    reported = null,
    line = null,
    fit = null,
    remedy = null,
    forecast = null,
  } = finding;
  const notes = [...(finding.notes ?? []), ...(state === 'waiting' || state === 'fits' ? unread(cache) : [])];
  return {
    formatVersion: 1,
    kind,
    namespace,
    name,
    state,
    reason,
    message,
    reported,
    line,
    fit,
    remedy,
    forecast,
    notes,
  };
}

type Match = { readonly namespace: string } & ({ readonly pod: Pod } | { readonly gang: Gang });

function podsNamed({ pods }: Cache, name: string): Match[] {
  return [...pods.all()].flatMap((pod) => (pod.name === name ? { namespace: pod.namespace, pod } : []));
}

/** Two dialects may each have a gang of one name. The one that waits is the one that people ask about. */
function gangsNamed({ gangs }: Cache, name: string): Match[] {
  return [...gangs.all()]
    .flatMap((gang) => {
      const [namespace] = describeGang(gang.id).split('/') as [string];
      return describeGang(gang.id) === `${namespace}/${name}` ? { namespace, gang } : [];
    })
    .sort((a, b) => b.gang.waiting.size - a.gang.waiting.size || b.gang.size - a.gang.size);
}

function hintFor(cache: Cache, { namespace, name }: Subject): string {
  const matches = [...gangsNamed(cache, name), ...podsNamed(cache, name)];
  const match = matches.find((one) => one.namespace === namespace) ?? matches[0];
  return match ? `; try ${'pod' in match ? 'pod' : 'gang'}/${name} -n ${match.namespace}` : '';
}

function unread({ sources }: Cache): string[] {
  const kinds = sources.filter(({ availability }) => availability !== 'ready' && availability !== 'absent');
  const names = kinds.map(({ kind }) => resourceName(kind)).join(', ');
  return names ? [`These could not be read with your credentials, so the scheduler may know better: ${names}.`] : [];
}

async function explainPod(decider: Decider, api: Api, pod: Pod): Promise<Finding> {
  const {
    queue,
    planner: { cache },
  } = decider;
  const { nodeName, namespace, name, schedulerName, phase } = pod;
  if (isFinished(pod)) return { state: 'finished', message: `it has ${phase.toLowerCase()}` };
  if (pod.terminating) return { state: 'terminating', message: 'it is being deleted' };
  if (nodeName && phase === 'Running') return { state: 'bound', message: `it is running on ${nodeName}` };
  if (nodeName) {
    const notes = [`It is now up to that node's kubelet: see kubectl describe pod ${name} -n ${namespace}`];
    return { state: 'bound', message: `it is bound to ${nodeName}, and has not started yet`, notes };
  }
  const reported = pod.unscheduled ?? null;
  if (!cache.profiles.has(schedulerName)) {
    const message = `it is for the scheduler ${schedulerName}, and the configuration has no profile of that name`;
    return { state: 'other-scheduler', message, reported };
  }
  if (pod.gated) {
    // Watches drop the names of the gates.
    const reply = await api.get({ kind: 'pod', namespace, name });
    const gates = reply.ok ? list(fields(reply.value.spec).schedulingGates).map((gate) => text(fields(gate).name)) : [];
    const message = `no scheduler considers it until its scheduling gates are removed: ${gates.join(', ')}`;
    return { state: 'gated', message: message.replace(/: $/, '') };
  }
  const unit = queue.get(pod.uid) ?? queue.units().find(({ pods }) => pods.some(({ uid }) => uid === pod.uid))!;
  return explainWaiting(decider, unit, pod);
}

async function explainGang(decider: Decider, api: Api, gang: Gang): Promise<Finding> {
  const { count, live, size } = gang;
  const [unbound] = [...gang.members('waiting').sort(olderFirst), ...gang.members('idle').sort(olderFirst)];
  const tally = `${live} of its ${size} members ${live === 1 ? 'is' : 'are'} bound, and its minimum is ${gang.spec?.minimum ?? 'unknown'}`;
  if (unbound) {
    const finding = await explainPod(decider, api, unbound);
    const about = live > 0 || count.waiting === 0 ? [`This is about its member ${unbound.name}: ${tally}.`] : [];
    return { ...finding, notes: [...about, ...(finding.notes ?? [])] };
  }
  if (live > 0) return { state: 'bound', message: tally };
  if (count.leaving > 0) return { state: 'terminating', message: 'its members are being deleted' };
  if (size > 0)
    return { state: 'finished', message: `${count.succeeded} of its members succeeded, and ${count.failed} failed` };

  // Volcano's controllers make no pods until the group has been admitted.
  const unit = decider.queue.get(gang.id);
  const decision = unit && (await new Rehearsal(decider, unit).run(({ decision }) => decision));
  if (decision?.type === 'wait') {
    const { reason, message } = decision.status;
    return {
      state: 'waiting',
      reason,
      message: `its PodGroup cannot be admitted: ${message}`,
      forecast: timingOf(decider, unit!),
    };
  }
  return { state: 'empty', message: 'its PodGroup has no pods, so look at the controller that should make them' };
}
