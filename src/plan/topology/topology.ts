import type { Cache } from '../../cache/cache.js';
import type { NodeInfo } from '../../cache/nodes.js';
import type { Arena } from '../../engine/arena.js';
import type { Pointer } from '../../engine/kernels.js';
import type { Pod, Status } from '../../model/types.js';
import type { Fit, Fitter } from '../fit.js';
import type { Framework } from '../framework.js';
import type { Placement, Transaction } from '../../cache/transaction.js';
import { holds, takes } from './cover.js';
import { type DomainRequest, requestsOf, mayGather, refusalOf } from './requests.js';
import { type Level, Levels } from './levels.js';
import { DomainSearch, type Tools } from './search.js';
import { DomainCapacity } from './domain-capacity.js';

/** Fits pods with their gangs' topology requests, and their required affinity to one another, taken into account. */
export class Topology {
  readonly #cache: Cache;
  readonly #levels: Levels;
  readonly #tools: Tools;

  constructor(cache: Cache, framework: Framework, fitter: Fitter) {
    this.#cache = cache;
    this.#levels = new Levels(cache);
    this.#tools = { engine: cache.engine, fitter, domainCapacity: new DomainCapacity(cache, framework, fitter) };
  }

  /** Why a request cannot be evaluated. The pods are retried when the topology changes. */
  refusal(pods: readonly Pod[]): Status | undefined {
    return mayGather(this.#cache, pods) ? refusalOf(this.#cache, this.#levels, pods) : undefined;
  }

  /** As Fitter.fit. Members of a gang that are already charged to the ledger pin its domain. */
  async fit(tx: Transaction, pods: readonly Pod[]): Promise<Fit> {
    if (!mayGather(this.#cache, pods)) return this.#tools.fitter.fit(tx, pods);
    tx.flush();
    const requests = requestsOf(this.#cache, this.#levels, pods);
    if (!requests) return 'impossible';
    const fit = await new DomainSearch(this.#tools, tx, pods).run(requests);
    if (fit !== 'cut-short' || requests.every(({ ladder }) => ladder.hard && ladder.levels.length === 1)) return fit;
    // Retry with requirements only: preferences may have used up the search's budget, and must never block a gang.
    return new DomainSearch(this.#tools, tx, pods).run(requirementsOf(requests));
  }

  /** Whether placements that were chosen earlier, and are not charged, meet every requirement as things now stand. */
  allows(placements: readonly Placement[]): boolean {
    const { domainCapacity } = this.#tools;
    return this.#requirements(placements.map(({ pod }) => pod)).every(({ ladder: { levels }, anchors, pods }) => {
      const ids = new Set(
        placements.filter(({ pod }) => pods.has(pod)).map(({ nodeInfo }) => domainCapacity.idOf(levels[0]!, nodeInfo)),
      );
      const pinned = domainCapacity.tally(levels[0]!, anchors);
      return ids.size === 1 && [...ids].every((id) => (pinned.size > 0 ? pinned.has(id) : id > 0));
    });
  }

  /** The domains, any one of which all the pods must share, whatever room they have. Undefined if there is no such rule. */
  requiredDomains(pods: readonly Pod[]): (readonly NodeInfo[])[] | undefined {
    const choices = this.#requirements(pods)
      .filter((request) => request.pods.size === pods.length)
      .map(({ ladder: { levels }, anchors }) => this.#domainsBeside(anchors, levels[0]!));
    const largest = (domains: readonly (readonly NodeInfo[])[]): number =>
      domains.reduce((most, { length }) => Math.max(most, length), 0);
    return choices.sort((a, b) => largest(a) - largest(b))[0];
  }

  /** The domains of each level that all the pods prefer to share, narrowest first. */
  *preferredDomains(pods: readonly Pod[]): Generator<(readonly NodeInfo[])[]> {
    const requests = mayGather(this.#cache, pods) ? requestsOf(this.#cache, this.#levels, pods) : undefined;
    const whole = requests?.find((request) => request.pods.size === pods.length && !request.byScore);
    if (!whole) return;
    const { levels, hard } = whole.ladder;
    for (const level of hard ? levels.slice(0, -1) : levels) yield this.#domainsBeside(whole.anchors, level);
  }

  /** For pods that did not fit: the mask of the domain that came closest, and a phrase such as `in one "rack"`. */
  closest(arena: Arena, pods: readonly Pod[]): { within: Pointer; phrase: string } | undefined {
    const { domainCapacity } = this.#tools;
    const misses = this.#requirements(pods).map(({ ladder, anchors, pods: members }) => {
      const level = ladder.levels[0]!;
      const { domains, wanted } = domainCapacity.measure(level, [...members], undefined, anchors);
      const [best] = domains.toSorted((a, b) => b.anchors - a.anchors || takes(b, wanted) - takes(a, wanted));
      const first = domainCapacity.domainsOf(level)[1];
      const short = !best || !holds(best, wanted);
      const note = !first ? ', and no node is in any' : best?.anchors ? ', beside the members that are placed' : '';
      const scope = short || members.size === pods.length ? (best?.nodes ?? first ?? []) : undefined;
      return { short, scope, phrase: level.phrase + note };
    });
    const miss = misses.find(({ short }) => short) ?? misses[0];
    return miss && { within: domainCapacity.mask(arena, miss.scope), phrase: miss.phrase };
  }

  /** The domains that have members placed, or all of them if none has. */
  #domainsBeside(anchors: readonly NodeInfo[], level: Level): (readonly NodeInfo[])[] {
    const { domainCapacity } = this.#tools;
    const pinned = domainCapacity.tally(level, anchors);
    return domainCapacity.domainsOf(level).filter((_, id) => (pinned.size > 0 ? pinned.has(id) : id > 0));
  }

  #requirements(pods: readonly Pod[]): DomainRequest[] {
    return mayGather(this.#cache, pods) ? requirementsOf(requestsOf(this.#cache, this.#levels, pods) ?? []) : [];
  }
}

function requirementsOf(requests: readonly DomainRequest[]): DomainRequest[] {
  return requests
    .filter(({ ladder }) => ladder.hard)
    .map((request) => ({ ...request, ladder: { levels: request.ladder.levels.slice(-1), hard: true } }));
}
