import { isDeepStrictEqual } from 'node:util';
import type { ApiObject } from '../model/kinds.js';
import { isFinished, parsePod } from '../model/pod.js';
import type { Pod } from '../model/types.js';
import type { Availability, Source } from './catalog.js';
import type { Cluster } from './cluster.js';
import type { Standing } from './gang.js';
import type { Site } from './sites.js';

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
  /** Pods of tutti's profiles that a scheduling gate holds. */
  readonly gated = new Set<string>();
  /** Called with each new version of a pod, and with none when it goes. */
  readonly onChange: ((after: Pod | undefined, before: Pod | undefined) => void)[] = [];
  /** Moves whenever someone else binds a pod. */
  foreignBinds = 0;
  readonly #cluster: Cluster;
  readonly #pods = new Map<string, Pod>();
  readonly #waiting = new Set<string>();
  /** Charged pods that the watch does not yet show bound. */
  readonly #assumed = new Map<string, 'flying' | 'bound'>();
  /** Pods that tutti is deleting. They count towards no minimum, even before the watch shows it. */
  readonly #doomed = new Set<string>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  get(uid: string): Pod | undefined {
    return this.#pods.get(uid);
  }

  all(): Iterable<Pod> {
    return this.#pods.values();
  }

  isWaiting(uid: string): boolean {
    return this.#waiting.has(uid);
  }

  get waitingCount(): number {
    return this.#waiting.size;
  }

  standingOf(pod: Pod): Standing {
    if (isFinished(pod)) return pod.phase === 'Succeeded' ? 'succeeded' : 'failed';
    if (pod.terminating || this.#doomed.has(pod.uid)) return 'leaving';
    if (pod.nodeName) return pod.phase === 'Running' ? 'running' : 'bound';
    return (
      this.#assumed.get(pod.uid) ?? (!pod.gated && this.#cluster.profiles.has(pod.schedulerName) ? 'waiting' : 'idle')
    );
  }

  /** Charges a planned pod to its node, or moves it there. */
  assume(uid: string, site: Site): void {
    const pod = this.#pods.get(uid)!;
    this.#assumed.set(uid, 'flying');
    this.#charge(pod, site, false);
    this.#file(pod, false);
  }

  /** A bind has landed. */
  confirm(uid: string, node: string): void {
    const pod = this.#pods.get(uid);
    if (!pod || pod.nodeName || isFinished(pod)) return;
    this.#assumed.set(uid, 'bound');
    this.#charge(pod, this.#cluster.sites.open(node), false);
    this.#file(pod, false);
  }

  /** Gives back the room of a planned pod, unless it was bound. */
  release(uid: string): void {
    if (this.#assumed.get(uid) !== 'flying') return;
    const pod = this.#pods.get(uid)!;
    this.#assumed.delete(uid);
    this.#charge(pod, undefined, false);
    this.#file(pod, false);
  }

  setDoomed(uid: string, doomed: boolean): void {
    const pod = this.#pods.get(uid);
    if (!pod) return;
    if (doomed) this.#doomed.add(uid);
    else this.#doomed.delete(uid);
    this.#file(pod, false);
  }

  keyOf(object: ApiObject): string {
    return object.metadata.uid!;
  }

  parse(object: ApiObject): Pod {
    return parsePod(object, this.#pods.get(this.keyOf(object)));
  }

  keys(): Iterable<string> {
    return this.#pods.keys();
  }

  setAvailability(availability: Availability): void {
    this.availability = availability;
  }

  put(uid: string, pod: Pod | undefined): void {
    const before = this.#pods.get(uid);
    if (pod) this.#update(pod, before);
    else if (before) this.#remove(before);
    else return;
    for (const listener of this.onChange) listener(pod, before);
  }

  #update(pod: Pod, before: Pod | undefined): void {
    const { ledger, sites, gangs } = this.#cluster;
    const differs = !before || !plansAlike(before, pod);
    this.#pods.set(pod.uid, pod);
    if (before && before.membership?.gang !== pod.membership?.gang) gangs.setMember(before, undefined);
    if (pod.nodeName || isFinished(pod)) this.#assumed.delete(pod.uid);

    const charged = ledger.resident(pod.uid)?.site;
    const site = isFinished(pod) ? undefined : pod.nodeName ? sites.open(pod.nodeName) : charged;
    if (site && (site !== charged || before?.shape !== pod.shape)) {
      site.version++;
      this.foreignBinds++;
    }
    this.#charge(pod, site, differs);
    this.#file(pod, differs);
  }

  #remove(pod: Pod): void {
    const { uid } = pod;
    this.#charge(pod, undefined, false);
    this.#cluster.gangs.setMember(pod, undefined);
    for (const known of [this.#pods, this.#assumed, this.#doomed, this.gated]) known.delete(uid);
    if (this.#waiting.delete(uid)) this.changed.add(uid);
  }

  #charge(pod: Pod, site: Site | undefined, differs: boolean): void {
    const { ledger, sites, signals } = this.#cluster;
    const resident = ledger.resident(pod.uid);
    if (resident?.site === site && !(resident && differs)) {
      if (resident) resident.pod = pod;
      return;
    }
    if (resident) ledger.discharge(pod.uid);
    if (site) ledger.charge(pod, site);
    signals.raise('pods');
    if (!resident || (resident.site === site && resident.pod.shape === pod.shape)) return;
    signals.freed(resident.site);
    sites.closeIfUnused(resident.site);
  }

  #file(pod: Pod, differs: boolean): void {
    const { gangs, profiles, clock } = this.#cluster;
    const standing = this.standingOf(pod);
    const ours = profiles.has(pod.schedulerName);
    const gang = gangs.setMember(pod, standing);
    if (gang && ours) gang.ours = true;
    if (ours && standing === 'idle') this.gated.add(pod.uid);
    else this.gated.delete(pod.uid);

    if (standing !== 'waiting') {
      if (this.#waiting.delete(pod.uid)) this.changed.add(pod.uid);
    } else if (differs || !this.#waiting.has(pod.uid)) {
      this.#waiting.add(pod.uid);
      this.changed.add(pod.uid);
      if (!gang) return;
      gang.grewAt = clock.now();
      gangs.touch(gang);
    }
  }
}
