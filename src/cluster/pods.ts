import { isDeepStrictEqual } from 'node:util';
import type { ApiObject } from '../model/kinds.js';
import { isFinished, parsePod } from '../model/pod.js';
import type { Pod } from '../model/types.js';
import type { Availability, Source } from './catalog.js';
import type { Cluster } from './cluster.js';
import type { Standing } from './gang.js';
import type { Site } from './sites.js';

interface Entry {
  pod: Pod;
  /** Set while the pod is charged but the watch does not yet show it bound. */
  assumed: 'flying' | 'bound' | undefined;
  /** tutti is deleting it, so it counts towards no minimum, even before the watch shows that. */
  doomed: boolean;
  /** How it is counted, if it is tutti's to place. */
  pending: 'waiting' | 'gated' | undefined;
}

const PLANNED_WITH = [
  'shape',
  'labels',
  'membership',
  'queue',
  'topology',
  'problem',
  'deviceClaims',
  'controller',
  'preemptible',
  'terminating',
] as const;

/** Most updates, tutti's own writes among them, change nothing that a plan depends on. */
const plansAlike = (a: Pod, b: Pod): boolean =>
  PLANNED_WITH.every((field) => a[field] === b[field] || isDeepStrictEqual(a[field], b[field]));

/** Every pod by UID, with what tutti knows of it ahead of the watch. It keeps the ledger and the gangs in step. */
export class Pods implements Source<Pod> {
  readonly kind = 'pod';
  availability: Availability = 'loading';
  /** UIDs of pods that have begun or ceased to wait, or that wait with a new spec. */
  readonly changed = new Set<string>();
  /** Called with each new version of a pod, and with none when it goes. */
  readonly onChange: ((after: Pod | undefined, before: Pod | undefined) => void)[] = [];
  /** Moves whenever someone else binds a pod. */
  foreignBinds = 0;
  readonly #cluster: Cluster;
  readonly #entries = new Map<string, Entry>();
  readonly #pending = { waiting: 0, gated: 0 };

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  get waitingCount(): number {
    return this.#pending.waiting;
  }

  get gatedCount(): number {
    return this.#pending.gated;
  }

  get(uid: string): Pod | undefined {
    return this.#entries.get(uid)?.pod;
  }

  *all(): Iterable<Pod> {
    for (const { pod } of this.#entries.values()) yield pod;
  }

  isWaiting(uid: string): boolean {
    return this.#entries.get(uid)?.pending === 'waiting';
  }

  standingOf(pod: Pod): Standing {
    return this.#standing(pod, this.#entries.get(pod.uid));
  }

  /** Charges a planned pod to its node, or moves it there. */
  assume(uid: string, site: Site): void {
    const entry = this.#entries.get(uid)!;
    entry.assumed = 'flying';
    this.#charge(entry.pod, site, false);
    this.#file(entry, false);
  }

  /** A bind has landed. */
  confirm(uid: string, node: string): void {
    const entry = this.#entries.get(uid);
    if (!entry || entry.pod.nodeName || isFinished(entry.pod)) return;
    entry.assumed = 'bound';
    this.#charge(entry.pod, node, false);
    this.#file(entry, false);
  }

  /** Gives back the room of a planned pod, unless it was bound. */
  release(uid: string): void {
    const entry = this.#entries.get(uid);
    if (entry?.assumed !== 'flying') return;
    entry.assumed = undefined;
    this.#charge(entry.pod, undefined, false);
    this.#file(entry, false);
  }

  setDoomed(uid: string, doomed: boolean): void {
    const entry = this.#entries.get(uid);
    if (!entry) return;
    entry.doomed = doomed;
    this.#file(entry, false);
  }

  keyOf(object: ApiObject): string {
    return object.metadata.uid!;
  }

  parse(object: ApiObject): Pod {
    return parsePod(object, this.get(this.keyOf(object)));
  }

  keys(): Iterable<string> {
    return this.#entries.keys();
  }

  setAvailability(availability: Availability): void {
    this.availability = availability;
  }

  put(uid: string, pod: Pod | undefined): void {
    let entry = this.#entries.get(uid);
    const before = entry?.pod;
    if (pod) {
      if (!entry) this.#entries.set(pod.uid, (entry = { pod, assumed: undefined, doomed: false, pending: undefined }));
      this.#update(entry, pod, before);
    } else if (entry) this.#remove(entry);
    else return;
    for (const listener of this.onChange) listener(pod, before);
  }

  #standing(pod: Pod, entry: Entry | undefined): Standing {
    if (isFinished(pod)) return pod.phase === 'Succeeded' ? 'succeeded' : 'failed';
    if (pod.terminating || entry?.doomed) return 'leaving';
    if (pod.nodeName) return pod.phase === 'Running' ? 'running' : 'bound';
    return entry?.assumed ?? (!pod.gated && this.#cluster.profiles.has(pod.schedulerName) ? 'waiting' : 'idle');
  }

  #update(entry: Entry, pod: Pod, before: Pod | undefined): void {
    const { ledger } = this.#cluster;
    const differs = !before || !plansAlike(before, pod);
    entry.pod = pod;
    if (before && before.membership?.gang !== pod.membership?.gang) this.#leaveGang(before);
    if (isFinished(pod)) this.#charge(pod, undefined, differs);
    else if (pod.nodeName) {
      const site = this.#charge(pod, pod.nodeName, differs);
      if (site) this.#surprise(site);
    } else if (entry.assumed) this.#charge(pod, ledger.resident(pod.uid)?.site, differs);
    if (pod.nodeName || isFinished(pod)) entry.assumed = undefined;
    this.#file(entry, differs);
  }

  #leaveGang(pod: Pod): void {
    const { gangs, profiles, clock } = this.#cluster;
    const gang = gangs.setMember(pod, undefined, profiles.has(pod.schedulerName));
    if (gang?.started) gang.stirring.stir(clock.now());
  }

  #surprise(site: Site): void {
    site.version++;
    this.foreignBinds++;
  }

  #remove(entry: Entry): void {
    this.#charge(entry.pod, undefined, false);
    this.#leaveGang(entry.pod);
    this.#setPending(entry, undefined);
    this.#entries.delete(entry.pod.uid);
  }

  /** Returns the site if the pod is new to it, or has changed size there. */
  #charge(pod: Pod, node: Site | string | undefined, differs: boolean): Site | undefined {
    const { ledger, sites, signals } = this.#cluster;
    const resident = ledger.resident(pod.uid);
    const site = typeof node !== 'string' ? node : resident?.site.name === node ? resident.site : sites.open(node);
    if (resident?.site === site && !(resident && differs)) {
      if (resident) resident.pod = pod;
      return undefined;
    }
    if (resident) ledger.discharge(pod.uid);
    if (site) ledger.charge(pod, site);
    signals.raise('pods');
    if (!resident) return site;
    if (resident.site === site && resident.pod.shape === pod.shape) return undefined;
    signals.freed(resident.site);
    sites.closeIfUnused(resident.site);
    return site;
  }

  #file(entry: Entry, differs: boolean): void {
    const { gangs, profiles, clock } = this.#cluster;
    const { pod } = entry;
    const standing = this.#standing(pod, entry);
    const ours = profiles.has(pod.schedulerName);
    const lost = (standing === 'failed' || standing === 'leaving') && gangs.of(pod)?.standingOf(pod.uid) !== standing;
    const gang = gangs.setMember(pod, standing, ours);
    if (lost && gang?.started) gang.stirring.stir(clock.now());
    const waited = entry.pending === 'waiting';
    this.#setPending(entry, standing === 'waiting' ? 'waiting' : ours && standing === 'idle' ? 'gated' : undefined);
    if (standing !== 'waiting' || (waited && !differs)) return;
    this.changed.add(pod.uid);
    if (!gang) return;
    gang.stirring.stir(clock.now());
    gangs.touch(gang);
  }

  #setPending(entry: Entry, pending: Entry['pending']): void {
    if (entry.pending === pending) return;
    if (entry.pending === 'waiting') this.changed.add(entry.pod.uid);
    if (entry.pending) this.#pending[entry.pending]--;
    if (pending) this.#pending[pending]++;
    entry.pending = pending;
  }
}
