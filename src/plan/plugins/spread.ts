import type { Cache } from '../../cache/cache.js';
import { NODE_NAME } from '../../cache/nodes.js';
import type { Arena } from '../../engine/arena.js';
import { NORMALIZE } from '../../engine/score-request.js';
import type { Pointer } from '../../engine/kernels.js';
import { matches, podQuery } from '../../model/selector.js';
import type { Profile } from '../../model/settings.js';
import type { Pod, Shape, SpreadRule } from '../../model/types.js';
import { NodeCache } from './node-cache.js';
import type { NodeRules } from './node-rules.js';
import { isPacked } from './packing.js';
import type { PreFilterState, Plugin } from './plugin.js';
import { CODE } from './codes.js';

type Constraint = Shape['spread'][number];

/** As many as the `filterFew` kernel takes. */
const FEW_DOMAINS = 16;
const HOSTNAME = 'kubernetes.io/hostname';
const soft = (topologyKey: string, maxSkew: number): SpreadRule => ({
  topologyKey,
  maxSkew,
  hard: false,
  minDomains: 1,
  honorsAffinity: true,
  honorsTaints: false,
});
const SYSTEM_DEFAULTS = [soft(HOSTNAME, 3), soft('topology.kubernetes.io/zone', 5)];

/** Whether the pod's Services and controller can bring it a constraint that turns nodes away. */
export function hasHardDefaults({ shape }: Pod, { defaultSpread, filters }: Profile): boolean {
  if (defaultSpread === 'System' || shape.spread.length > 0) return false;
  return filters.has('PodTopologySpread') && defaultSpread.some(({ hard }) => hard);
}

/** PodTopologySpread. */
export class Spread implements Plugin {
  readonly #cache: Cache;
  readonly #nodeRules: NodeRules;
  /** The domains that have a node which counts for a constraint. */
  readonly #eligible: NodeCache<{ seen: Pointer; domains: number }>;

  constructor(cache: Cache, nodeRules: NodeRules) {
    this.#cache = cache;
    this.#nodeRules = nodeRules;
    this.#eligible = new NodeCache(cache);
  }

  preFilter(pod: Pod, profile: Profile): PreFilterState | undefined {
    const own = pod.shape.spread;
    const constraints = own.length > 0 ? own : this.#defaults(pod, profile);
    if (!constraints) return undefined;
    const weight = profile.weights.PodTopologySpread;
    const required = profile.filters.has('PodTopologySpread') ? constraints.filter(({ hard }) => hard) : [];
    const preferred = weight > 0 ? constraints.filter(({ hard }) => !hard) : [];
    const needsEveryKey = own.length > 0 || profile.defaultSpread !== 'System';
    const state: PreFilterState = {};
    if (required.length > 0) state.filter = (codes, arena) => this.#filter(codes, arena, pod, required);
    if (preferred.length > 0)
      state.score = (keys, feasible, arena) =>
        this.#score(keys, feasible, arena, pod, preferred, needsEveryKey, weight);
    return (state.filter ?? state.score) && state;
  }

  #defaults(pod: Pod, profile: Profile): Constraint[] | undefined {
    const { defaultSpread } = profile;
    // Nobody asked for the built-in spreading, and it would undo the packing.
    if (defaultSpread === 'System' && isPacked(pod, profile)) return undefined;
    const selector = this.#cache.owners.selectorFor(pod);
    if (selector.length === 0) return undefined;
    const pods = podQuery(selector, [pod.namespace]);
    return (defaultSpread === 'System' ? SYSTEM_DEFAULTS : defaultSpread).map((rule) => ({ ...rule, pods }));
  }

  /** Matching pods in each domain of `key`, on the nodes that `mask` passes. */
  #counts(arena: Arena, { pods }: Constraint, key: string, mask: Pointer): Pointer {
    const { engine, nodes, podCounts } = this.#cache;
    const { column, ids } = nodes.dimension(key);
    const table = arena.table(ids.size + 1);
    if (!pods.selector) return table;
    const tally = podCounts.of([pods], false);
    engine.kernels.project(table, column.at, tally.at, tally.length, 1, mask);
    return table;
  }

  #domains(arena: Arena, key: string, mask: Pointer): number {
    const { engine, nodes } = this.#cache;
    const { column, ids } = nodes.dimension(key);
    return engine.kernels.countDomains(arena.table(ids.size + 1), column.at, mask, engine.count);
  }

  #filter(codes: Pointer, arena: Arena, pod: Pod, constraints: readonly Constraint[]): void {
    const { engine, nodes } = this.#cache;
    const keys = constraints.map(({ topologyKey }) => topologyKey);
    for (const constraint of constraints) {
      const { topologyKey, maxSkew, minDomains, honorsAffinity, honorsTaints, pods } = constraint;
      const included = this.#nodeRules.included(pod.shape, honorsAffinity, honorsTaints, keys);
      const table = this.#counts(arena, constraint, topologyKey, included);
      const { column, ids } = nodes.dimension(topologyKey);
      const { seen, domains } = this.#eligible.get(
        `${topologyKey} ${honorsAffinity} ${honorsTaints} ${keys.join()} ${pod.shape.nodeRulesKey}`,
        (own) => {
          const marks = own.table(ids.size + 1);
          return { seen: marks, domains: engine.kernels.countDomains(marks, column.at, included, engine.count) };
        },
      );
      const least = domains < minDomains ? 0 : engine.kernels.leastIn(table, seen, ids.size + 1);
      const most = least + maxSkew - (pods.selector && matches(pods.selector, pod.labels) ? 1 : 0);
      if (ids.size >= FEW_DOMAINS) {
        engine.kernels.filter(codes, engine.count, column.at, table, 0, most, CODE.spread, CODE.spreadLabel);
        continue;
      }
      const codeByDomain = arena.filled(FEW_DOMAINS, CODE.spreadLabel);
      const { u8, i32 } = engine.heap;
      for (let id = 1; id <= ids.size; id++) u8[codeByDomain + id] = i32[(table >> 2) + id]! > most ? CODE.spread : 0;
      engine.kernels.filterFew(codes, engine.count, column.at, codeByDomain);
    }
  }

  #score(
    keys: Pointer,
    feasible: Pointer,
    arena: Arena,
    pod: Pod,
    constraints: readonly Constraint[],
    needsEveryKey: boolean,
    weight: number,
  ): void {
    const { engine, nodes } = this.#cache;
    const { kernels, count } = engine;
    const needed = needsEveryKey ? constraints.map(({ topologyKey }) => topologyKey) : [];
    const scored = arena.copyOf(feasible);
    kernels.merge(scored, this.#nodeRules.included(pod.shape, false, false, needed), count, CODE.spreadLabel);

    const raw = arena.scores();
    for (const constraint of constraints) {
      const { topologyKey, maxSkew, honorsAffinity, honorsTaints } = constraint;
      // kube-scheduler takes each node for a host of its own, and counts its pods whatever the policies say.
      const byHost = topologyKey === HOSTNAME;
      const included = byHost ? 0 : this.#nodeRules.included(pod.shape, honorsAffinity, honorsTaints, needed);
      const table = this.#counts(arena, constraint, topologyKey, included);
      const domains = this.#domains(arena, byHost ? NODE_NAME : topologyKey, scored);
      kernels.addLookup(raw, count, nodes.dimension(topologyKey).column.at, table, Math.log(domains + 2), maxSkew - 1);
    }
    kernels.normalize(keys, count, raw, scored, NORMALIZE.spread, weight);
  }
}
