import type { Cache } from '../cache/cache.js';
import type { Gang } from '../cache/gang.js';
import { linkedWith } from '../cache/links.js';
import { nameIn } from '../cache/quota/queue-tree.js';
import type { Placement } from '../cache/transaction.js';
import type { Eviction } from '../cycle/decision.js';
import { describeGang } from '../model/group.js';
import type { Pod } from '../model/types.js';
import { describeUnit, type Unit } from '../model/unit.js';
import type { Committer } from './commit/committer.js';
import type { Effects } from './effects.js';
import { markDeleting } from './mark-deleting.js';

const PREEMPTED = 'PreemptionByScheduler';
const WHY: Readonly<Record<Eviction['ground'], string>> = {
  priority: 'accommodate a higher priority pod',
  reclaim: "reclaim another queue's share",
  overstay: 'take back held room from a pod that is past its time limit',
};

/** Deletes victims, and finishes the evictions that an earlier leader began. */
export class Evictions {
  readonly #effects: Effects;
  readonly #cache: Cache;
  readonly #committer: Committer;
  /** Gangs that an earlier leader marked as victims, until their group has been read. */
  readonly #marked = new Set<Gang>();

  constructor(effects: Effects, cache: Cache, committer: Committer) {
    this.#effects = effects;
    this.#cache = cache;
    this.#committer = committer;
  }

  takeOver(): void {
    for (const gang of this.#cache.gangs.all()) if (gang.ours && markedMembers(gang).length > 0) this.#marked.add(gang);
  }

  review(): void {
    for (const gang of this.#marked) this.#finish(gang);
  }

  evict(unit: Unit, victims: readonly Eviction[], placements: readonly Placement[]): void {
    if (victims.length === 0) return;
    const { reporter, observer, log } = this.#effects;
    const queue = this.#cache.quotas.usage.counting && unit.queue ? ` of queue ${nameIn(unit.queue)}` : '';
    const gang = unit.kind === 'surplus' ? ` of gang ${describeGang(unit.pods[0]!.membership!.gang)}` : '';
    const heir = describeUnit(unit) + gang + queue;
    for (const [ground, why] of Object.entries(WHY)) {
      const pods = victims.flatMap((victim) => (victim.ground === ground ? victim.pod : []));
      if (pods.length > 0) this.remove(pods, `${unit.profile.name}: preempting to ${why}, for ${heir}`);
    }
    const heirs = new Map(placements.map(({ pod, nodeInfo }) => [nodeInfo, pod]));
    for (const { pod, nodeInfo } of victims)
      reporter.preempted(
        pod,
        heirs.get(nodeInfo) ?? placements[0]!.pod,
        `Preempted by ${heir} on node ${nodeInfo.name}`,
      );
    observer.preempted(victims.length);
    log.info('Preempting', { unit: unit.label, victims: victims.length, nodes: heirs.size });
  }

  remove(pods: readonly Pod[], message: string): void {
    markDeleting(this.#effects, this.#cache, pods, this.#committer.evict(pods, message));
    for (const pod of pods) this.#cache.pdbs.spend(pod, 1);
  }

  /** Every victim is marked before any is deleted, so a gang that an earlier leader left half evicted shows it. */
  #finish(gang: Gang): void {
    const { gangs } = this.#cache;
    const kind = gang.spec ? undefined : gang.anyMember?.membership?.groupKind;
    if (kind && gangs.groups[kind].unknown) return;
    this.#marked.delete(gang);
    const live = markedMembers(gang);
    const linked = linkedWith(gangs, gang, () => true) ?? [gang];
    if (live.length > 0 && linked.some((one) => one.spec && !one.isMetBy('bound', 'running', 'succeeded')))
      this.remove(live, `${live[0]!.schedulerName}: preempting the rest of a gang`);
  }
}

/** A gang's live members, if every one of them is marked as a victim. */
function markedMembers(gang: Gang): Pod[] {
  const live = gang.members('bound', 'running');
  return live.every(({ disruption }) => disruption?.reason === PREEMPTED) ? live : [];
}
