import type { Cache } from '../cache/cache.js';
import { devicesOf, type DeviceUse, deviceUseOn } from '../cache/device-use.js';
import { fileEviction } from '../inspect/view/evictions.js';
import type { EvictionRow, JobRow } from '../inspect/view/job-row.js';
import { jobKeyOf, jobNameOf } from '../inspect/view/jobs.js';
import { naturally } from '../inspect/view/resources.js';
import { compareText } from '../model/intern.js';
import type { ApiObject } from '../model/kinds.js';
import { isFinished, parsePod } from '../model/pod.js';
import type { Settings } from '../model/settings.js';
import type { Pod } from '../model/types.js';
import type { EmbeddedCluster } from '../sim/cluster.js';
import { unadmittedGroups } from '../sim/input/stand-in-queues.js';
import { hasFinished, type PodObject } from '../sim/objects.js';
import { type QueueUse, type ResourceUse, Usage } from '../sim/usage.js';

const NAMES_IN_NOTE = 5;
const TIMES = ['createdAt', 'expectedStart', 'latestStart'] as const;

export interface ReportedPod {
  readonly namespace: string;
  readonly name: string;
  readonly gang: string | null;
}

/** What a simulation came to. Pods are in order of namespace and name. */
export interface Report {
  /** Goes up only when a field is removed or changes its meaning. */
  readonly formatVersion: 1;
  readonly nodes: number;
  /** Unfinished pods that had a node in the input. */
  readonly alreadyBound: number;
  readonly placements: readonly (ReportedPod & { readonly node: string; readonly devices?: readonly string[] })[];
  readonly waits: readonly (ReportedPod & { readonly reason: string; readonly message: string })[];
  readonly evictions: readonly (ReportedPod & { readonly node: string; readonly message: string })[];
  readonly resources: readonly ResourceUse[];
  readonly queues: readonly QueueUse[];
  /** GPU cards and DRA's devices. */
  readonly devices?: readonly DeviceUse[];
  /** Every job that has not ended. */
  readonly jobs?: readonly ReportedJob[];
  readonly changes?: Changes;
  readonly notes: readonly string[];
}

/** As `tutti jobs` would show it, without the times of day, so that two runs give the same. */
export type ReportedJob = Omit<JobRow, (typeof TIMES)[number]>;

/** The difference from the input, by job. */
export interface Changes {
  /** A group with no pods is listed once it is admitted. */
  readonly started: readonly {
    readonly namespace: string;
    readonly name: string;
    readonly pods: number;
    readonly nodes: readonly string[];
  }[];
  readonly evicted: readonly EvictionRow[];
}

/** Follows what happens to a cluster's pods from now on. */
export class Recorder {
  readonly pending: number;
  readonly placed = new Set<string | undefined>();
  private readonly alreadyBound: number;
  /** The UIDs of the groups that wait to be admitted at the start. */
  private readonly podless: ReadonlySet<string>;
  private readonly evicted: PodObject[] = [];

  constructor(private readonly cluster: EmbeddedCluster) {
    const pods = (cluster.objects('pod') as PodObject[]).filter((pod) => !hasFinished(pod));
    this.alreadyBound = pods.filter(({ spec }) => spec.nodeName).length;
    this.pending = pods.length - this.alreadyBound;
    this.podless = new Set(unadmittedGroups(cluster).map(({ uid }) => uid));
    cluster.onChange(({ kind, before, after }) => {
      if (kind === 'pod' && before) this.see(before as PodObject, after as PodObject | undefined);
    });
  }

  report({ profiles }: Settings, notes: readonly string[], cache: Cache, jobs: readonly JobRow[]): Report {
    const shares = new Map(cache.quotas.describe().map(({ id, deserved }) => [id, deserved]));
    const usage = new Usage(this.cluster);
    const served = new Set(profiles.map(({ name }) => name));
    const missingNodes = new Set<string>();
    const placements: Report['placements'][number][] = [];
    const waits: Report['waits'][number][] = [];
    const started = new Map<string, Pod[]>();
    for (const object of this.cluster.objects('pod')) {
      const pod = cache.pods.get(object.metadata.uid!) ?? parsePod(object);
      if (isFinished(pod) || pod.terminating) continue;
      const node = pod.nodeName;
      if (!node) waits.push({ ...identify(pod), ...waitOf(pod, object as PodObject, served) });
      else if (this.placed.has(pod.uid))
        placements.push({ ...identify(pod), node, devices: devicesOf(cache, pod, cache.nodes.named(node)) });
      if (node && this.placed.has(pod.uid)) {
        const key = jobKeyOf(pod);
        (started.get(key) ?? started.set(key, []).get(key)!).push(pod);
      }
      if (node && !this.cluster.get({ kind: 'node', name: node })) missingNodes.add(node);
      else usage.count(pod);
    }
    const starts = Array.from(started.values(), startedRow);
    for (const { size, admitted, group } of cache.gangs.all()) {
      if (size === 0 && !admitted) usage.countUnadmitted(group!);
      if (size === 0 && admitted && this.podless.has(group!.uid))
        starts.push({ namespace: group!.namespace, name: group!.name, pods: 0, nodes: [] });
    }

    const evicted = new Map<string, EvictionRow>();
    const evictions = this.evicted.map((object) => {
      const pod = parsePod(object);
      const message = pod.disruption?.message ?? 'deleted by the scheduler';
      fileEviction(evicted, pod, message);
      return { ...identify(pod), node: pod.nodeName!, message };
    });
    return {
      formatVersion: 1,
      nodes: this.cluster.objects('node').length,
      alreadyBound: this.alreadyBound,
      placements: placements.sort(byName),
      waits: waits.sort(byName),
      evictions: evictions.sort(byName),
      resources: usage.resources(cache.nodes.ordered.map(({ node }) => node!)),
      queues: usage.queues(shares),
      devices: [...cache.nodes.ordered, undefined].flatMap((nodeInfo) => deviceUseOn(cache, nodeInfo)),
      jobs: jobs.map(withoutTimes),
      changes: {
        started: starts.sort(byName),
        evicted: [...evicted.values()].sort(byName),
      },
      notes: [
        ...notes,
        ...noteOn('the input lacks these nodes, so their pods are not counted', missingNodes),
        ...noteOn('the input lacks these queues, so their caps and shares are unknown', usage.missingQueues),
      ],
    };
  }

  private see(before: PodObject, after: PodObject | undefined): void {
    const leaves = (pod: ApiObject | undefined): boolean => !pod || Boolean(pod.metadata.deletionTimestamp);
    if (!before.spec.nodeName && after?.spec.nodeName) this.placed.add(after.metadata.uid);
    else if (before.spec.nodeName && !leaves(before) && leaves(after)) this.evicted.push(before);
  }
}

function waitOf(pod: Pod, { spec }: PodObject, served: ReadonlySet<string>): { reason: string; message: string } {
  if (!served.has(pod.schedulerName)) {
    return { reason: 'OtherScheduler', message: `the configuration has no profile named ${pod.schedulerName}` };
  }
  if (pod.gated && (pod.unscheduled?.reason ?? 'SchedulingGated') === 'SchedulingGated') {
    return {
      reason: 'SchedulingGated',
      message: `gated by ${spec.schedulingGates?.map(({ name }) => name).join(', ')}`,
    };
  }
  return pod.unscheduled ?? { reason: 'Pending', message: 'the scheduler has not reported on this pod' };
}

function withoutTimes(row: JobRow): ReportedJob {
  return Object.fromEntries(
    Object.entries(row).filter(([field]) => !TIMES.some((time) => time === field)),
  ) as ReportedJob;
}

function startedRow(pods: readonly Pod[]): Changes['started'][number] {
  const nodes = [...new Set(pods.map(({ nodeName }) => nodeName!))].sort(naturally);
  return { namespace: pods[0]!.namespace, name: jobNameOf(pods[0]!), pods: pods.length, nodes };
}

function identify({ namespace, name, membership }: Pod): ReportedPod {
  return { namespace, name, gang: membership?.name ?? null };
}

function byName(a: Omit<ReportedPod, 'gang'>, b: Omit<ReportedPod, 'gang'>): number {
  return compareText(a.namespace, b.namespace) || compareText(a.name, b.name);
}

function noteOn(fact: string, names: ReadonlySet<string>): string[] {
  const more = names.size > NAMES_IN_NOTE ? ` and ${names.size - NAMES_IN_NOTE} more` : '';
  return names.size === 0 ? [] : [`${fact}: ${[...names].slice(0, NAMES_IN_NOTE).join(', ')}${more}`];
}
