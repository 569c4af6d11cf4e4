import type { Cluster } from '../../cluster/cluster.js';
import type { ResidentTerm } from '../../cluster/resident-terms.js';
import type { Arena } from '../../engine/arena.js';
import { NORMALIZE } from '../../engine/job.js';
import type { Pointer } from '../../engine/kernels.js';
import type { Tally } from '../../engine/tally.js';
import type { Profile } from '../../model/settings.js';
import type { Pod, PodTerm } from '../../model/types.js';
import { type Bearing, INT_MAX, type Rule } from './rule.js';
import { VERDICT } from './verdicts.js';

/** InterPodAffinity, in both directions. */
export class PodAffinityRule implements Rule {
  readonly #cluster: Cluster;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  /** A selector on namespaces cannot be judged until they have been read. */
  cannotJudge(pod: Pod): string | undefined {
    const { namespaces, residentTerms } = this.#cluster;
    const { unknown } = namespaces.catalog;
    if (!unknown) return undefined;
    const { near, apart } = pod.shape.podAffinity;
    const theirs = residentTerms.candidates(pod).filter(({ force }) => force === 'apart');
    const terms = [...near, ...apart, ...theirs.map(({ term }) => term)];
    return terms.some(({ pods }) => pods.namespaceSelector?.length) ? unknown : undefined;
  }

  bearingOn(pod: Pod, profile: Profile): Bearing | undefined {
    const { near, apart, preferred } = pod.shape.podAffinity;
    const theirs = this.#cluster.residentTerms.selecting(pod);
    if (near.length + apart.length + preferred.length + theirs.length === 0) return undefined;

    const bearing: Bearing = {};
    if (profile.filters.has('InterPodAffinity')) {
      const repelling = theirs.filter(({ force }) => force === 'apart');
      if (near.length > 0) bearing.gate = (verdicts, arena) => this.#gateNear(verdicts, arena, pod);
      if (apart.length + repelling.length > 0)
        bearing.exclude = (verdicts, arena) => this.#keepApart(verdicts, arena, apart, repelling);
    }
    const swaying = theirs.filter((term) => pull(term, profile) !== 0);
    const scored = preferred.length > 0 || (swaying.length > 0 && !profile.ignorePreferredTermsOfExistingPods);
    if (scored && profile.weights.InterPodAffinity > 0) {
      bearing.score = (keys, feasible, arena) => this.#score(keys, feasible, arena, pod, swaying, profile);
    }
    return (bearing.gate ?? bearing.exclude ?? bearing.score) && bearing;
  }

  #project(arena: Arena, { topologyKey }: PodTerm, tally: Tally): { column: Pointer; table: Pointer; pods: number } {
    const { engine, sites } = this.#cluster;
    const { column, ids } = sites.dimension(topologyKey);
    const table = arena.table(ids.size + 1);
    return { column: column.at, table, pods: engine.kernels.project(table, column.at, tally.at, tally.length, 1, 0) };
  }

  #gateNear(verdicts: Pointer, arena: Arena, pod: Pod): void {
    const { engine, podCounts, namespaces } = this.#cluster;
    const { near } = pod.shape.podAffinity;
    const queries = near.map(({ pods }) => pods);
    const tally = podCounts.of(queries, true);
    const projected = near.map((term) => this.#project(arena, term, tally));
    const goesFirst =
      projected.every(({ pods }) => pods === 0) && queries.every((query) => namespaces.selects(query, pod));
    for (const { column, table } of projected) {
      engine.kernels.gate(
        verdicts,
        engine.count,
        column,
        table,
        goesFirst ? 0 : 1,
        INT_MAX,
        VERDICT.affinity,
        VERDICT.affinity,
      );
    }
  }

  #keepApart(verdicts: Pointer, arena: Arena, own: readonly PodTerm[], theirs: readonly ResidentTerm[]): void {
    const { engine, podCounts } = this.#cluster;
    const keepOut = (term: PodTerm, tally: Tally, code: number): void => {
      if (tally.length === 0) return;
      const { column, table } = this.#project(arena, term, tally);
      engine.kernels.gate(verdicts, engine.count, column, table, 0, 0, code, 0);
    };
    for (const term of own) keepOut(term, podCounts.of([term.pods], true), VERDICT.antiAffinity);
    for (const { term, owners } of theirs) keepOut(term, owners, VERDICT.theirAntiAffinity);
  }

  #score(
    keys: Pointer,
    feasible: Pointer,
    arena: Arena,
    pod: Pod,
    theirs: readonly ResidentTerm[],
    profile: Profile,
  ): void {
    const { engine, podCounts } = this.#cluster;
    const raw = arena.scores();
    const add = (term: PodTerm, tally: Tally, weight: number): void => {
      if (tally.length === 0) return;
      const { column, table } = this.#project(arena, term, tally);
      engine.kernels.addLookup(raw, engine.count, column, table, weight, 0);
    };
    for (const term of pod.shape.podAffinity.preferred) add(term, podCounts.of([term.pods], true), term.weight);
    for (const resident of theirs) add(resident.term, resident.owners, pull(resident, profile));
    engine.kernels.normalize(keys, engine.count, raw, feasible, NORMALIZE.minToMax, profile.weights.InterPodAffinity);
  }
}

function pull({ force }: ResidentTerm, profile: Profile): number {
  if (force === 'apart') return 0;
  return force === 'near' ? profile.hardPodAffinityWeight : force;
}
