// Makes the unit for a lone pod, or for gangs that start together.
import type { Cache } from '../cache/cache.js';
import type { Gang } from '../cache/gang.js';
import { GROUP_NAME } from '../model/dialects/volcano.js';
import { beyond, describeGang, standInFor } from '../model/group.js';
import { parsePod } from '../model/pod.js';
import type { Pod, Status } from '../model/types.js';
import type { Need, Unit } from '../model/unit.js';
import type { Backoffs } from './backoffs.js';
import { hasStarted, needOf, specProblem, waitForGang } from './need.js';
import { timesOf } from './ranking.js';

/** How long Volcano's and KAI's controllers get to put a new pod in its group. */
const GROUPING_GRACE_MS = 3000;
const NO_NEEDS: readonly Need[] = [];

export function loneUnit(cache: Cache, pod: Pod, notBefore = 0): Unit {
  const profile = cache.profileOf(pod);
  const gang = pod.membership?.gang;
  const mayBeGrouped =
    !gang && (profile.standsInForVolcano || profile.name === 'kai-scheduler' || pod.queue?.startsWith('kaiQueue/'));
  // Creation times are rounded down to the second, and come from another clock.
  const graceEnds = mayBeGrouped ? Math.min(cache.clock.now(), pod.createdAt + 1000) + GROUPING_GRACE_MS : 0;
  const pods = [pod];
  return {
    key: pod.uid,
    names: gang ? [pod.uid, gang] : [pod.uid],
    kind: gang ? 'surplus' : 'lone',
    surplus: gang !== undefined && cache.gangs.get(gang)?.spec?.minimum !== 0,
    needs: NO_NEEDS,
    members: pods,
    pods,
    profile,
    queue: cache.quotas.queueOf(pod),
    priority: cache.priorityOf(pod),
    ...timesOf(cache, profile, pods, pod.createdAt),
    label: `${pod.namespace}/${pod.name}`,
    blocked: undefined,
    notBefore: Math.max(graceEnds, notBefore),
  };
}

/** For a Volcano group that has no pods and is not yet admitted. Undefined unless a profile stands in for Volcano. */
export function admissionUnit(cache: Cache, gang: Gang): Unit | undefined {
  const profile = [...cache.profiles.values()].find(({ standsInForVolcano }) => standsInForVolcano);
  if (!profile || gang.admitted || gang.size > 0) return undefined;
  const { uid, namespace, name, createdAt, spec } = gang.group!;
  const metadata = { uid, namespace, name, annotations: { [GROUP_NAME]: name } };
  const empty = parsePod({ apiVersion: 'v1', kind: 'Pod', metadata, spec: { schedulerName: profile.name } });
  const model = cache.timeLimits.resolve({ ...empty, createdAt, canEnd: true });
  const pod = standInFor(model, beyond(spec.minResources, []));
  const blocked = spec.problem ? undefined : specProblem(cache, gang);
  return { ...loneUnit(cache, pod), key: gang.id, names: [gang.id], kind: 'admission', surplus: false, blocked };
}

/** Undefined if none of the gangs has a pod waiting. */
export function gangUnit(cache: Cache, backoffs: Backoffs, gangs: readonly Gang[], refusal?: Status): Unit | undefined {
  const pods = gangs.flatMap((gang) => [...gang.waiting.values()]);
  if (pods.length === 0) return undefined;

  const needs: Need[] = [];
  let blocked = refusal;
  let notBefore = 0;
  let surplus = false;
  for (const gang of gangs) {
    blocked ??= specProblem(cache, gang);
    const found = blocked ? { wait: blocked } : needOf(gang, gang.spec!);
    if ('wait' in found) blocked = found.wait;
    else {
      needs.push(found.need);
      notBefore = Math.max(notBefore, found.notBefore);
      surplus ||= found.surplus ?? false;
    }
  }
  blocked ??= linkProblem(cache, gangs);
  if (blocked) notBefore = gangs.reduce((latest, { debounce }) => Math.max(latest, debounce.tellAt(pods.length)), 0);
  // If no gang needs a new member (minMember 0), schedule one pod, so that links and minResources are checked.
  const first = needs.find(({ waiting }) => waiting.length > 0);
  if (first && needs.every(({ chosen }) => chosen.length === 0)) {
    const spec = { ...first.spec, minimum: Math.max(1, first.spec.minimum) };
    needs[needs.indexOf(first)] = { ...first, spec, chosen: first.waiting.slice(0, 1) };
  }

  const members = blocked ? [] : needs.flatMap(({ chosen }) => chosen);
  const leading = members.length > 0 ? members : pods;
  const names = gangs.map(({ id }) => id);
  const profile = cache.profileOf(leading[0]!);
  const createdAt = surplus
    ? oldestOf(leading)
    : gangs.reduce((oldest, gang) => Math.min(oldest, ageOf(gang)), Infinity);
  const times = timesOf(cache, profile, leading, createdAt);
  // Members that do not exist yet would start later, and so end later.
  const grows =
    times.runMs &&
    needs.some(({ spec, counted, chosen }) => beyond(spec.minResources, [...counted, ...chosen]).size > 0);
  return {
    key: names[0]!,
    names,
    kind: gangs.some(({ unfinished }) => unfinished) ? 'unfinished' : gangs[0]!.started ? 'repair' : 'minimum',
    surplus,
    needs,
    members,
    pods,
    profile,
    queue: cache.quotas.queueOf(leading[0]!),
    // The lowest, so that no pod gets round its priority by the company that it keeps.
    priority: leading.reduce((lowest, pod) => Math.min(lowest, cache.priorityOf(pod)), Infinity),
    ...times,
    ...(grows && { runMs: undefined }),
    label: describeGang(names[0]!),
    blocked,
    notBefore: names.reduce((latest, name) => Math.max(latest, backoffs.until(name)), notBefore),
  };
}

const oldestOf = (pods: readonly Pod[]): number =>
  pods.reduce((oldest, { createdAt }) => Math.min(oldest, createdAt), Infinity);

const ageOf = (gang: Gang): number =>
  gang.group?.createdAt ?? oldestOf(gang.members('waiting', 'idle', 'bound', 'running'));

function linkProblem(cache: Cache, gangs: readonly Gang[]): Status | undefined {
  const together = new Set(gangs);
  for (const gang of gangs) {
    // An unfinished first start still needs its partners. A repair does not.
    if (gang.metMinimum !== undefined) continue;
    for (const id of gang.spec!.links) {
      const other = cache.gangs.get(id);
      if (other && (together.has(other) || hasStarted(other))) continue;
      return waitForGang(
        `gang ${describeGang(gang.id)} is linked to gang ${describeGang(id)}, which ${other ? 'has not started' : 'does not exist'}`,
      );
    }
  }
  return undefined;
}
