import type { Cache } from '../../cache/cache.js';
import type { ExistingPodTerm } from '../../cache/existing-pod-terms.js';
import type { Arena } from '../../engine/arena.js';
import { NORMALIZE } from '../../engine/score-request.js';
import type { Pointer } from '../../engine/kernels.js';
import type { Tally } from '../../engine/tally.js';
import type { Profile } from '../../model/settings.js';
import type { Pod, PodTerm } from '../../model/types.js';
import { type PreFilterState, INT_MAX, type Plugin } from './plugin.js';
import { NodeCache } from './node-cache.js';
import { CODE } from './codes.js';

/** Whether the labels of namespaces have a say in where the pod may go. */
export function selectsNamespaces({ existingPodTerms }: Cache, pod: Pod): boolean {
  const { near, apart } = pod.shape.podAffinity;
  const theirs = existingPodTerms.candidates(pod).filter(({ force }) => force === 'apart');
  return [...near, ...apart, ...theirs.map(({ term }) => term)].some(({ pods }) => pods.namespaceSelector?.length);
}

/** InterPodAffinity, in both directions. */
export class PodAffinityPlugin implements Plugin {
  readonly #cache: Cache;
  readonly #perNode: NodeCache<boolean>;

  constructor(cache: Cache) {
    this.#cache = cache;
    this.#perNode = new NodeCache(cache);
  }

  /** A selector on namespaces cannot be judged until they have been read. */
  cannotEvaluate(pod: Pod): string | undefined {
    const { unknown } = this.#cache.namespaces.store;
    return unknown && selectsNamespaces(this.#cache, pod) ? unknown : undefined;
  }

  preFilter(pod: Pod, profile: Profile): PreFilterState | undefined {
    const { near, apart, preferred } = pod.shape.podAffinity;
    const theirs = this.#cache.existingPodTerms.selecting(pod);
    if (near.length + apart.length + preferred.length + theirs.length === 0) return undefined;

    const state: PreFilterState = {};
    if (profile.filters.has('InterPodAffinity')) {
      const repelling = theirs.filter(({ force }) => force === 'apart');
      if (near.length > 0) state.filter = (codes, arena) => this.#filterNear(codes, arena, pod);
      if (apart.length + repelling.length > 0)
        state.exclude = (codes, arena) => this.#keepApart(codes, arena, apart, repelling);
    }
    const swaying = theirs.filter((term) => pull(term, profile) !== 0);
    const scored = preferred.length > 0 || (swaying.length > 0 && !profile.ignorePreferredTermsOfExistingPods);
    if (scored && profile.weights.InterPodAffinity > 0) {
      state.score = (keys, feasible, arena) => this.#score(keys, feasible, arena, pod, swaying, profile);
    }
    return (state.filter ?? state.exclude ?? state.score) && state;
  }

  #project(arena: Arena, { topologyKey }: PodTerm, tally: Tally): { column: Pointer; table: Pointer; pods: number } {
    const { engine, nodes } = this.#cache;
    const { column, ids } = nodes.dimension(topologyKey);
    const table = arena.table(ids.size + 1);
    return { column: column.at, table, pods: engine.kernels.project(table, column.at, tally.at, tally.length, 1, 0) };
  }

  #filterNear(codes: Pointer, arena: Arena, pod: Pod): void {
    const { engine, podCounts, namespaces } = this.#cache;
    const { near } = pod.shape.podAffinity;
    const queries = near.map(({ pods }) => pods);
    const tally = podCounts.of(queries, true);
    const projected = near.map((term) => this.#project(arena, term, tally));
    const goesFirst =
      projected.every(({ pods }) => pods === 0) && queries.every((query) => namespaces.selects(query, pod));
    for (const { column, table } of projected) {
      engine.kernels.filter(
        codes,
        engine.count,
        column,
        table,
        goesFirst ? 0 : 1,
        INT_MAX,
        CODE.affinity,
        CODE.affinity,
      );
    }
  }

  /** Whether every node has the label, each with a value of its own, as is usual for the host name. */
  #isPerNode(key: string): boolean {
    const { engine, nodes } = this.#cache;
    return this.#perNode.get(key, () => {
      const { column, ids } = nodes.dimension(key);
      return engine.withArena((arena) => {
        const seen = arena.table(ids.size + 1);
        const domains = engine.kernels.countDomains(seen, column.at, nodes.present.at, engine.count);
        return domains === nodes.ordered.length && engine.heap.i32[seen >> 2] === 0;
      });
    });
  }

  #keepApart(codes: Pointer, arena: Arena, own: readonly PodTerm[], theirs: readonly ExistingPodTerm[]): void {
    const { engine, podCounts } = this.#cache;
    const keepOut = (term: PodTerm, tally: Tally, code: number): void => {
      if (tally.length === 0) return;
      if (this.#isPerNode(term.topologyKey)) return engine.kernels.exclude(codes, tally.at, tally.length, code);
      const { column, table } = this.#project(arena, term, tally);
      engine.kernels.filter(codes, engine.count, column, table, 0, 0, code, 0);
    };
    for (const term of own) keepOut(term, podCounts.of([term.pods], true), CODE.antiAffinity);
    for (const { term, owners } of theirs) keepOut(term, owners, CODE.theirAntiAffinity);
  }

  #score(
    keys: Pointer,
    feasible: Pointer,
    arena: Arena,
    pod: Pod,
    theirs: readonly ExistingPodTerm[],
    profile: Profile,
  ): void {
    const { engine, podCounts } = this.#cache;
    const raw = arena.scores();
    const add = (term: PodTerm, tally: Tally, weight: number): void => {
      if (tally.length === 0) return;
      const { column, table } = this.#project(arena, term, tally);
      engine.kernels.addLookup(raw, engine.count, column, table, weight, 0);
    };
    for (const term of pod.shape.podAffinity.preferred) add(term, podCounts.of([term.pods], true), term.weight);
    for (const podInfo of theirs) add(podInfo.term, podInfo.owners, pull(podInfo, profile));
    engine.kernels.normalize(keys, engine.count, raw, feasible, NORMALIZE.minToMax, profile.weights.InterPodAffinity);
  }
}

function pull({ force }: ExistingPodTerm, profile: Profile): number {
  if (force === 'apart') return 0;
  return force === 'near' ? profile.hardPodAffinityWeight : force;
}
