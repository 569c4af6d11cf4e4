import { gpusIn } from '../inspect/view/resources.js';
import type { ApiObject, Kind } from '../model/kinds.js';
import { isFinished, parsePod } from '../model/pod.js';
import { type Fields, fields } from '../model/raw.js';
import type { Pod } from '../model/types.js';
import { atOrigin } from '../sim/input/manifests.js';
import { VOLCANO_CONFIG_KEY } from '../sim/input/slim.js';
import { isWorkload, Workloads } from '../sim/input/workloads.js';
import { kindOf } from '../sim/objects.js';
import { blocks, differs, type Finding, Findings } from './finding.js';
import { surveyObjects } from './objects.js';
import { type ProfileValues, readVolcanoConfig } from './volcano-config.js';

// What a move from another scheduler would take.

export type Origin = 'volcano' | 'kai' | 'koordinator';

const ORIGINS: Record<
  Origin,
  { readonly schedulerName: string; readonly kinds: readonly Kind[]; readonly settings: Fields }
> = {
  volcano: {
    schedulerName: 'volcano',
    kinds: ['volcanoGroup', 'volcanoQueue'],
    settings: { preemption: false, reclaim: false },
  },
  // KAI packs GPUs, and evicts a gang that stays below its minimum for a minute.
  kai: {
    schedulerName: 'kai-scheduler',
    kinds: ['kaiGroup', 'kaiQueue'],
    settings: { packing: 'all', shortGangTimeout: '1m' },
  },
  koordinator: { schedulerName: 'koord-scheduler', kinds: ['koordinatorGroup', 'koordinatorQuota'], settings: {} },
};

/** What `tutti migrate -o json` prints. */
export interface Migration {
  /** Goes up only when a field is removed or changes its meaning. */
  readonly formatVersion: 1;
  readonly from: Origin;
  /** For the chart. */
  readonly values: Fields;
  readonly blocked: boolean;
  readonly findings: readonly Finding[];
  readonly notes: readonly string[];
}

/** Throws if nothing in the input is another scheduler's. */
export function planMigration(input: readonly ApiObject[], wanted: Origin | undefined, isLive = false): Migration {
  const workloads = new Workloads(input, Date.now());
  const objects = [
    ...input,
    ...input.filter(isWorkload).flatMap((workload) => atOrigin(workload, () => [...workloads.expand(workload)])),
  ].filter((object) => kindOf(object) !== 'pod' || !isFinished(parsePod(object)));
  const ofKind = (kind: Kind): ApiObject[] => objects.filter((object) => kindOf(object) === kind);
  const pods = ofKind('pod').map((object) => ({ object, pod: parsePod(object) }));
  const configMap = ofKind('configMap').findLast(({ data }) => VOLCANO_CONFIG_KEY in fields(data));
  const isOf = (origin: Origin, { schedulerName, membership }: Pod): boolean =>
    schedulerName === ORIGINS[origin].schedulerName || ORIGINS[origin].kinds.includes(membership?.groupKind as Kind);
  const objectsOfOrigin = (origin: Origin): ApiObject[] => [
    ...(origin === 'volcano' && configMap ? [configMap] : []),
    ...ORIGINS[origin].kinds.flatMap(ofKind),
    ...pods.flatMap(({ object, pod }) => (isOf(origin, pod) ? object : [])),
  ];
  const found = (Object.keys(ORIGINS) as Origin[])
    .map((origin) => ({ origin, own: objectsOfOrigin(origin) }))
    .filter(({ own }) => own.length > 0)
    .sort((a, b) => b.own.length - a.own.length);
  const from = wanted ?? found[0]?.origin;
  if (!from)
    throw new Error("found nothing of Volcano's, KAI's or Koordinator's: no configuration, queue, PodGroup or pod");

  const findings = new Findings();
  const notes: string[] = [];
  surveyObjects(objects, findings);
  for (const { origin, own } of found.filter((one) => one.origin !== from))
    findings.add(
      differs(`objects of ${origin}`, `are read too, but their pods need a profile of their own: see --from ${origin}`),
      own,
    );
  const profile: ProfileValues =
    from === 'volcano' && configMap
      ? readVolcanoConfig(configMap, { groups: ofKind('volcanoGroup'), queues: ofKind('volcanoQueue') }, findings)
      : { settings: { ...ORIGINS[from].settings } };
  if (from === 'volcano' && !configMap && isLive) {
    const advice =
      'was not found, so its actions and plugins are unknown: see --volcano-namespace, and your right to list ConfigMaps there';
    findings.add(blocks("Volcano's configuration", advice), ofKind('volcanoGroup'));
  } else if (from === 'volcano' && !configMap)
    notes.push(
      `No ConfigMap with ${VOLCANO_CONFIG_KEY} was found, so Volcano's default actions and plugins are assumed.`,
    );
  if (from === 'koordinator')
    notes.push("koord-scheduler's own configuration is not read. Load-aware scheduling has no counterpart.");

  const theirs = pods.filter(({ pod }) => isOf(from, pod));
  const schedulerName =
    commonest(theirs.map(({ pod }) => pod.schedulerName).filter((name) => name !== 'default-scheduler')) ??
    ORIGINS[from].schedulerName;
  if (from === 'volcano' && schedulerName !== 'volcano') profile.settings.standsInForVolcano = true;
  const strays = theirs.flatMap(({ object, pod }) => (pod.schedulerName === schedulerName ? [] : object));
  if (strays.length > 0)
    findings.add(
      differs('spec.schedulerName', `is not ${schedulerName}, so tutti would not place these members of gangs`),
      strays,
    );

  // A controller may have put a lone pod in a group of its own.
  const sizes = new Map<string | undefined, number>();
  for (const { pod } of pods)
    sizes.set(pod.membership?.gang, pod.membership ? (sizes.get(pod.membership.gang) ?? 0) + 1 : 1);
  const lone = pods.flatMap(({ object, pod }) =>
    sizes.get(pod.membership?.gang) === 1 && gpusIn(pod.shape.requests) > 0 ? object : [],
  );
  if (lone.length > 0) {
    profile.settings.packing = 'all';
    findings.add(
      differs(
        'lone pods that ask for GPUs',
        'would be spread by default, which strands GPUs, so packing: all is recommended, and is in these values',
      ),
      lone,
    );
  }
  const list = findings.list();
  return {
    formatVersion: 1,
    from,
    values: { schedulerName, ...profile },
    blocked: list.some((one) => one.blocks),
    findings: list,
    notes,
  };
}

function commonest(names: readonly string[]): string | undefined {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0];
}
