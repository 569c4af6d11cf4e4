import type { Cluster } from '../../cluster/cluster.js';
import type { Site } from '../../cluster/sites.js';
import type { Arena } from '../../engine/arena.js';
import type { Pointer } from '../../engine/kernels.js';
import type { Pod, Wait } from '../../model/types.js';
import type { Fit, Fitter } from '../fit.js';
import type { Judge } from '../judge.js';
import type { Seat, Trial } from '../trial.js';
import { holds, takes } from './cover.js';
import { type Gathering, gatheringsOf, mayGather, refusalOf } from './gatherings.js';
import { type Level, Levels } from './levels.js';
import { DomainSearch, type Tools } from './search.js';
import { Surveyor } from './surveyor.js';

/** Fits pods with their gangs' topology requests, and their required affinity to one another, taken into account. */
export class Topology {
  readonly #cluster: Cluster;
  readonly #levels: Levels;
  readonly #tools: Tools;

  constructor(cluster: Cluster, judge: Judge, fitter: Fitter) {
    this.#cluster = cluster;
    this.#levels = new Levels(cluster);
    this.#tools = { engine: cluster.engine, fitter, surveyor: new Surveyor(cluster, judge, fitter) };
  }

  /** Why a request cannot be evaluated. The pods are woken by the topic `topology`. */
  refusal(pods: readonly Pod[]): Wait | undefined {
    return mayGather(this.#cluster, pods) ? refusalOf(this.#cluster, this.#levels, pods) : undefined;
  }

  /** As Fitter.fit. Members of a gang that are already charged to the ledger pin its domain. */
  async fit(trial: Trial, pods: readonly Pod[]): Promise<Fit> {
    if (!mayGather(this.#cluster, pods)) return this.#tools.fitter.fit(trial, pods);
    trial.charge();
    const gatherings = gatheringsOf(this.#cluster, this.#levels, pods);
    if (!gatherings) return 'impossible';
    const fit = await new DomainSearch(this.#tools, trial, pods).run(gatherings);
    if (fit !== 'cut-short' || gatherings.every(({ ladder }) => ladder.hard && ladder.levels.length === 1)) return fit;
    // The search may have spent itself on preferences, and those must never keep a gang waiting.
    return new DomainSearch(this.#tools, trial, pods).run(requirementsOf(gatherings));
  }

  /** Whether seats that were chosen earlier, and are not charged, meet every requirement as things now stand. */
  allows(seats: readonly Seat[]): boolean {
    const { surveyor } = this.#tools;
    return this.#requirements(seats.map(({ pod }) => pod)).every(({ ladder: { levels }, anchors, pods }) => {
      const ids = new Set(seats.filter(({ pod }) => pods.has(pod)).map(({ site }) => surveyor.idOf(levels[0]!, site)));
      const pinned = surveyor.tally(levels[0]!, anchors);
      return ids.size === 1 && [...ids].every((id) => (pinned.size > 0 ? pinned.has(id) : id > 0));
    });
  }

  /** The domains, any one of which all the pods must share, whatever room they have. Undefined if there is no such rule. */
  requiredDomains(pods: readonly Pod[]): (readonly Site[])[] | undefined {
    const choices = this.#requirements(pods)
      .filter((gathering) => gathering.pods.size === pods.length)
      .map(({ ladder: { levels }, anchors }) => this.#domainsBeside(anchors, levels[0]!));
    const largest = (domains: readonly (readonly Site[])[]): number =>
      domains.reduce((most, { length }) => Math.max(most, length), 0);
    return choices.sort((a, b) => largest(a) - largest(b))[0];
  }

  /** The same for each level that all the pods would rather share, narrowest first. */
  *preferredDomains(pods: readonly Pod[]): Generator<(readonly Site[])[]> {
    const gatherings = mayGather(this.#cluster, pods) ? gatheringsOf(this.#cluster, this.#levels, pods) : undefined;
    const whole = gatherings?.find((gathering) => gathering.pods.size === pods.length && !gathering.byScore);
    if (!whole) return;
    const { levels, hard } = whole.ladder;
    for (const level of hard ? levels.slice(0, -1) : levels) yield this.#domainsBeside(whole.anchors, level);
  }

  /** For pods that did not fit: the mask of the domain that came closest, and a phrase such as `in one "rack"`. */
  closest(arena: Arena, pods: readonly Pod[]): { within: Pointer; phrase: string } | undefined {
    const { surveyor } = this.#tools;
    const misses = this.#requirements(pods).map(({ ladder, anchors, pods: members }) => {
      const level = ladder.levels[0]!;
      const { domains, wanted } = surveyor.survey(level, [...members], undefined, anchors);
      const [best] = domains.toSorted((a, b) => b.anchors - a.anchors || takes(b, wanted) - takes(a, wanted));
      const first = surveyor.domainsOf(level)[1];
      const short = !best || !holds(best, wanted);
      const note = !first ? ', and no node is in any' : best?.anchors ? ', beside the members that are placed' : '';
      const scope = short || members.size === pods.length ? (best?.sites ?? first ?? []) : undefined;
      return { short, scope, phrase: level.phrase + note };
    });
    const miss = misses.find(({ short }) => short) ?? misses[0];
    return miss && { within: surveyor.mask(arena, miss.scope), phrase: miss.phrase };
  }

  /** The domains that have members placed, or all of them if none has. */
  #domainsBeside(anchors: readonly Site[], level: Level): (readonly Site[])[] {
    const { surveyor } = this.#tools;
    const pinned = surveyor.tally(level, anchors);
    return surveyor.domainsOf(level).filter((_, id) => (pinned.size > 0 ? pinned.has(id) : id > 0));
  }

  #requirements(pods: readonly Pod[]): Gathering[] {
    return mayGather(this.#cluster, pods) ? requirementsOf(gatheringsOf(this.#cluster, this.#levels, pods) ?? []) : [];
  }
}

function requirementsOf(gatherings: readonly Gathering[]): Gathering[] {
  return gatherings
    .filter(({ ladder }) => ladder.hard)
    .map((gathering) => ({ ...gathering, ladder: { levels: gathering.ladder.levels.slice(-1), hard: true } }));
}
