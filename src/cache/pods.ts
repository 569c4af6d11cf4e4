import { isDeepStrictEqual } from 'node:util';
import type { CardShare } from '../model/cards/card.js';
import type { ApiObject } from '../model/kinds.js';
import { canEnd, isFinished, overdueAt, parsePod } from '../model/pod.js';
import type { Pod } from '../model/types.js';
import type { Cache } from './cache.js';
import type { PodState } from './gang.js';
import type { NodeInfo } from './nodes.js';
import type { Availability, Source } from './store.js';
import type { Placement } from './transaction.js';

interface Entry {
  pod: Pod;
  /** As parsed, without what it inherits. */
  parsed: Pod;
  /** When it was first seen on a node. */
  chargedAt: number | undefined;
  /** Set while the pod is charged but the watch does not yet show it bound. */
  assumed: 'assumed' | 'bound' | undefined;
  /** The cards that it was planned on, until the watch shows it bound. */
  shares: readonly CardShare[] | undefined;
  /** tutti is deleting it, so it counts towards no minimum, even before the watch shows that. */
  deleting: boolean;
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
  'canEnd',
  'shares',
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
  /** UIDs of the charged pods that are on their way out. */
  readonly leaving = new Set<string>();
  readonly #cache: Cache;
  readonly #entries = new Map<string, Entry>();
  readonly #pending = { waiting: 0, gated: 0 };

  constructor(cache: Cache) {
    this.#cache = cache;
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

  /** Whether the pod is leaving and not stuck, so that its room can be counted on. */
  isGoing(uid: string): boolean {
    return this.leaving.has(uid) && overdueAt(this.get(uid)!) > this.#cache.clock.now();
  }

  /** When a charged pod started, as far as is known. */
  startOf(pod: Pod): number {
    return pod.startedAt ?? this.#entries.get(pod.uid)?.chargedAt ?? this.#cache.clock.now();
  }

  /** Call it when what these pods inherit, or the cards or device classes that they count on, may have changed. */
  resolveAgain(pods: readonly Pod[]): void {
    for (const pod of pods) {
      const entry = this.#entries.get(pod.uid);
      if (entry && !plansAlike(entry.pod, this.#resolve(entry.parsed, entry))) this.put(pod.uid, entry.parsed);
    }
  }

  stateOf(pod: Pod): PodState {
    return this.#state(pod, this.#entries.get(pod.uid));
  }

  /** Charges a planned pod to its node, or moves it there. */
  assume({ pod: { uid }, nodeInfo, allotted }: Placement): void {
    const entry = this.#entries.get(uid)!;
    const moves = entry.shares !== allotted?.shares;
    entry.assumed = 'assumed';
    entry.shares = allotted?.shares;
    if (moves) entry.pod = this.#resolve(entry.parsed, entry, nodeInfo.name);
    this.#charge(entry.pod, nodeInfo, moves);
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
    if (entry?.assumed !== 'assumed') return;
    entry.assumed = undefined;
    this.#charge(entry.pod, undefined, false);
    if (entry.shares) entry.pod = this.#resolve(entry.parsed, undefined);
    entry.shares = undefined;
    this.#file(entry, false);
  }

  setDeleting(uid: string, deleting: boolean): void {
    const entry = this.#entries.get(uid);
    if (!entry) return;
    entry.deleting = deleting;
    this.#file(entry, false);
  }

  keyOf(object: ApiObject): string {
    return object.metadata.uid!;
  }

  parse(object: ApiObject): Pod {
    return parsePod(object, this.#entries.get(this.keyOf(object))?.parsed, this.#cache.features);
  }

  keys(): Iterable<string> {
    return this.#entries.keys();
  }

  setAvailability(availability: Availability): void {
    this.availability = availability;
  }

  put(uid: string, parsed: Pod | undefined): void {
    let entry = this.#entries.get(uid);
    const pod = parsed && this.#resolve(parsed, entry);
    const before = entry?.pod;
    if (pod) {
      entry ??= {
        pod,
        parsed,
        chargedAt: undefined,
        assumed: undefined,
        shares: undefined,
        deleting: false,
        pending: undefined,
      };
      if (!before) this.#entries.set(pod.uid, entry);
      entry.parsed = parsed;
      this.#update(entry, pod, before);
    } else if (entry) this.#remove(entry);
    else return;
    this.#cache.events.emit('pod', pod, before);
  }

  /** The pod with all that it inherits. */
  #resolve(parsed: Pod, entry: Entry | undefined, plannedOn?: string): Pod {
    const { timeLimits, cards, devices, ledger } = this.#cache;
    const shares = parsed.nodeName ? undefined : entry?.shares;
    const node = parsed.nodeName ?? plannedOn ?? (shares && ledger.podInfo(parsed.uid)?.nodeInfo.name);
    return devices.extended.resolve(cards.resolve(timeLimits.resolve(parsed), shares, node));
  }

  #state(pod: Pod, entry: Entry | undefined): PodState {
    if (isFinished(pod)) return pod.phase === 'Succeeded' ? 'succeeded' : 'failed';
    if (pod.terminating || entry?.deleting) return 'leaving';
    if (pod.nodeName) return pod.phase === 'Running' ? 'running' : 'bound';
    return entry?.assumed ?? (!pod.gated && this.#cache.profiles.has(pod.schedulerName) ? 'waiting' : 'idle');
  }

  #update(entry: Entry, pod: Pod, before: Pod | undefined): void {
    const { ledger, events } = this.#cache;
    const differs = !before || !plansAlike(before, pod);
    entry.pod = pod;
    if (before && before.membership?.gang !== pod.membership?.gang) this.#leaveGang(before);
    if (isFinished(pod)) this.#charge(pod, undefined, differs);
    else if (pod.nodeName) {
      const nodeInfo = this.#charge(pod, pod.nodeName, differs);
      if (nodeInfo) {
        nodeInfo.version++;
        events.emit('foreignBind', pod);
      }
    } else if (entry.assumed) this.#charge(pod, ledger.podInfo(pod.uid)?.nodeInfo, differs);
    if (pod.nodeName || isFinished(pod)) entry.assumed = undefined;
    this.#file(entry, differs);
  }

  #leaveGang(pod: Pod): void {
    const { gangs, profiles, clock } = this.#cache;
    const gang = gangs.setMember(pod, undefined, profiles.has(pod.schedulerName));
    if (gang?.started) gang.debounce.stir(clock.now());
  }

  #remove(entry: Entry): void {
    this.#charge(entry.pod, undefined, false);
    this.#leaveGang(entry.pod);
    this.#setPending(entry, undefined);
    this.#entries.delete(entry.pod.uid);
    this.leaving.delete(entry.pod.uid);
  }

  /** Returns the node if the pod is new to it, or has changed size there. */
  #charge(pod: Pod, node: NodeInfo | string | undefined, differs: boolean): NodeInfo | undefined {
    const { ledger, nodes, events } = this.#cache;
    const podInfo = ledger.podInfo(pod.uid);
    const nodeInfo =
      typeof node !== 'string' ? node : podInfo?.nodeInfo.name === node ? podInfo.nodeInfo : nodes.open(node);
    if (podInfo?.nodeInfo === nodeInfo && !(podInfo && differs)) {
      if (podInfo) podInfo.pod = pod;
      return undefined;
    }
    if (podInfo) ledger.discharge(pod.uid);
    if (nodeInfo) ledger.charge(pod, nodeInfo);
    events.emit('assignedPod', pod, nodeInfo ?? podInfo!.nodeInfo);
    if (!podInfo) return nodeInfo;
    if (!canEnd(podInfo.pod) && (!nodeInfo || canEnd(pod))) events.emit('lastingPodGone');
    if (podInfo.nodeInfo === nodeInfo && podInfo.pod.shape === pod.shape) return undefined;
    events.emit('roomFreed', podInfo.nodeInfo);
    nodes.closeIfUnused(podInfo.nodeInfo);
    return nodeInfo;
  }

  #file(entry: Entry, differs: boolean): void {
    const { gangs, ledger, profiles, clock } = this.#cache;
    const { pod } = entry;
    const state = this.#state(pod, entry);
    if (pod.nodeName) entry.chargedAt ??= clock.now();
    if (state === 'leaving' && ledger.podInfo(pod.uid)) this.leaving.add(pod.uid);
    else if (this.leaving.size > 0) this.leaving.delete(pod.uid);
    const ours = profiles.has(pod.schedulerName);
    const lost = (state === 'failed' || state === 'leaving') && gangs.of(pod)?.stateOf(pod.uid) !== state;
    const gang = gangs.setMember(pod, state, ours);
    if (lost && gang?.started) gang.debounce.stir(clock.now());
    const waited = entry.pending === 'waiting';
    this.#setPending(entry, state === 'waiting' ? 'waiting' : ours && state === 'idle' ? 'gated' : undefined);
    if (state !== 'waiting' || (waited && !differs)) return;
    this.changed.add(pod.uid);
    if (!gang) return;
    gang.debounce.stir(clock.now());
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
