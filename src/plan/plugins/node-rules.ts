// The rules that look at nothing but the node: cordons, taints, selectors, node affinity, features, kinds of card
// and maintenance.
import type { Cache } from '../../cache/cache.js';
import { type NodeInfo, TAINT_SET } from '../../cache/nodes.js';
import type { Arena } from '../../engine/arena.js';
import type { Pointer } from '../../engine/kernels.js';
import { NORMALIZE } from '../../engine/score-request.js';
import { lastStartOn } from '../../model/node.js';
import { NONE } from '../../model/raw.js';
import { tolerates } from '../../model/selector.js';
import type { Profile } from '../../model/settings.js';
import type { NodeTerm, Pod, Shape, Taint } from '../../model/types.js';
import { cardCode } from './cards.js';
import { CODE } from './codes.js';
import { NodeCache } from './node-cache.js';
import { filterSelector, filterTerms } from './node-selector.js';
import type { Plugin, PreFilterState } from './plugin.js';

const CORDON: Taint = { key: 'node.kubernetes.io/unschedulable', value: '', effect: 'NoSchedule' };

interface Judged {
  readonly codes: Pointer;
  /** Set if a preference tells some nodes from others. */
  readonly state: PreFilterState | undefined;
}

export class NodeRules implements Plugin {
  readonly #cache: Cache;
  readonly #judged: NodeCache<Judged>;
  readonly #included: NodeCache<Pointer>;
  #last: { shape: Shape; profile: Profile; key: string } | undefined;

  constructor(cache: Cache) {
    this.#cache = cache;
    this.#judged = new NodeCache(cache);
    this.#included = new NodeCache(cache);
  }

  /** Shared between pods: copy it before writing to it. */
  codes(shape: Shape, profile: Profile): Pointer {
    return this.#get(shape, profile).codes;
  }

  preFilter({ shape }: Pod, profile: Profile): PreFilterState | undefined {
    return this.#get(shape, profile).state;
  }

  /** The nodes that a spread constraint counts: those with all of `keys`, under its inclusion policies. Shared. */
  included(shape: Shape, honorsAffinity: boolean, honorsTaints: boolean, keys: readonly string[]): Pointer {
    const cache = this.#cache;
    return this.#included.get(`${honorsAffinity} ${honorsTaints} ${keys.join()} ${shape.nodeRulesKey}`, (arena) => {
      const mask = arena.copyOf(cache.nodes.present.at);
      filterSelector(
        cache,
        mask,
        keys.map((key) => ({ key, operator: 'Exists', values: [] })),
        CODE.spreadLabel,
      );
      if (honorsAffinity) this.#filterAffinity(mask, shape);
      if (honorsTaints) this.#filterTaints(arena, mask, shape);
      return mask;
    });
  }

  #get(shape: Shape, profile: Profile): Judged {
    if (this.#last?.shape !== shape || this.#last.profile !== profile)
      this.#last = { shape, profile, key: `${profile.name} ${shape.nodeRulesKey} ${shape.cards?.key}` };
    const due = this.#cache.nodes.dueForMaintenance.size > 0 ? this.#dueWithin(shape) : NONE;
    const key = due.length > 0 ? `${due.length} ${this.#last.key}` : this.#last.key;
    return this.#judged.get(key, (arena) => this.#evaluate(arena, shape, profile, due));
  }

  /** The nodes whose maintenance would begin with such a pod still there. */
  #dueWithin(shape: Shape): readonly NodeInfo[] {
    const { nodes, clock } = this.#cache;
    const now = clock.now();
    return [...nodes.dueForMaintenance].filter(({ node }) => lastStartOn(node!, shape) < now);
  }

  #evaluate(arena: Arena, shape: Shape, profile: Profile, due: readonly NodeInfo[]): Judged {
    const cache = this.#cache;
    const { filters, addedAffinity } = profile;
    const codes = arena.copyOf(cache.nodes.present.at);
    if (filters.has('NodeAffinity')) filterTerms(cache, codes, namedNodes(shape), CODE.narrowed);
    if (filters.has('NodeUnschedulable') && !tolerates(shape.tolerations, CORDON)) {
      this.#filterTaintSets(arena, codes, CODE.cordoned, (cordoned) => Number(cordoned));
    }
    if (filters.has('TaintToleration')) this.#filterTaints(arena, codes, shape);
    if (filters.has('NodeAffinity')) {
      filterTerms(cache, codes, addedAffinity?.required, CODE.enforced);
      this.#filterAffinity(codes, shape);
    }
    if (filters.has('NodeDeclaredFeatures') && shape.nodeFeatures.length > 0) this.#filterFeatures(codes, shape);

    const { engine, nodes, cards } = cache;
    if (shape.cards && (shape.cards.dialect || cards.exist))
      for (const { slot, node } of nodes.ordered) engine.heap.u8[codes + slot] ||= cardCode(node?.cards, shape.cards);
    for (const { slot, node } of due)
      engine.heap.u8[codes + slot] ||= Number.isNaN(node!.unavailableFrom) ? CODE.badMaintenance : CODE.maintenance;
    const dislikes = profile.weights.TaintToleration > 0 ? this.#dislikes(arena, shape) : 0;
    const likes = profile.weights.NodeAffinity > 0 ? this.#likes(arena, shape, profile) : 0;
    const score = (keys: Pointer, feasible: Pointer): void => {
      if (dislikes)
        engine.kernels.normalize(
          keys,
          engine.count,
          dislikes,
          feasible,
          NORMALIZE.ofMaxReversed,
          profile.weights.TaintToleration,
        );
      if (likes)
        engine.kernels.normalize(keys, engine.count, likes, feasible, NORMALIZE.ofMax, profile.weights.NodeAffinity);
    };
    return { codes, state: dislikes || likes ? { score } : undefined };
  }

  #filterAffinity(codes: Pointer, { nodeSelector, nodeAffinity }: Shape): void {
    filterSelector(this.#cache, codes, nodeSelector, CODE.selector);
    filterTerms(this.#cache, codes, nodeAffinity.required, CODE.selector);
  }

  #filterFeatures(codes: Pointer, { nodeFeatures }: Shape): void {
    const { engine, nodes } = this.#cache;
    for (const { node, slot } of nodes.ordered)
      if (!nodeFeatures.every((name) => node!.declaredFeatures.includes(name)))
        engine.heap.u8[codes + slot] ||= CODE.features;
  }

  #filterTaints(arena: Arena, codes: Pointer, shape: Shape): void {
    this.#filterTaintSets(arena, codes, CODE.tainted, (_, taints) => untolerated(shape, taints, false));
  }

  #filterTaintSets(
    arena: Arena,
    codes: Pointer,
    code: number,
    objections: (cordoned: boolean, taints: Taint[]) => number,
  ): void {
    const { engine, nodes } = this.#cache;
    const table = this.#byTaintSet(objections);
    if (table.some(Boolean))
      engine.kernels.filter(
        codes,
        engine.count,
        nodes.dimension(TAINT_SET).column.at,
        arena.words(table),
        0,
        0,
        code,
        0,
      );
  }

  #byTaintSet(objections: (cordoned: boolean, taints: Taint[]) => number): number[] {
    const sets = [...this.#cache.nodes.dimension(TAINT_SET).ids.keys()];
    return [0, ...sets.map((set) => objections(...(JSON.parse(set) as [boolean, Taint[]])))];
  }

  /** How many PreferNoSchedule taints each node has that the pod does not tolerate, or 0 if none has any. */
  #dislikes(arena: Arena, shape: Shape): Pointer {
    const { engine, nodes } = this.#cache;
    const table = this.#byTaintSet((_, taints) => untolerated(shape, taints, true));
    if (!table.some(Boolean)) return 0;
    const raw = arena.scores();
    engine.kernels.addLookup(raw, engine.count, nodes.dimension(TAINT_SET).column.at, arena.words(table), 1, 0);
    return raw;
  }

  #likes(arena: Arena, shape: Shape, { addedAffinity }: Profile): Pointer {
    const { engine } = this.#cache;
    const preferred = [...shape.nodeAffinity.preferred, ...(addedAffinity?.preferred ?? [])];
    if (preferred.length === 0) return 0;
    const raw = arena.scores();
    const mask = arena.mask();
    for (const { weight, term } of preferred) {
      engine.kernels.fill(mask, 0, engine.count);
      filterTerms(this.#cache, mask, [term], CODE.selector);
      engine.kernels.addWhereClear(raw, engine.count, mask, weight);
    }
    return raw;
  }
}

function untolerated({ tolerations }: Shape, taints: readonly Taint[], soft: boolean): number {
  return taints.filter((taint) => (taint.effect === 'PreferNoSchedule') === soft && !tolerates(tolerations, taint))
    .length;
}

/** If every term names its nodes, kube-scheduler looks at no others, and has a reason of its own for them. */
function namedNodes({ nodeAffinity: { required } }: Shape): NodeTerm[] | undefined {
  const terms = required?.map(({ fields }) => ({
    labels: [],
    fields: fields.filter(({ operator }) => operator === 'In'),
  }));
  return terms?.length && terms.every(({ fields }) => fields.length > 0) ? terms : undefined;
}

/** Whether every term asks for a node to have two names at once. */
export function namesConflict(shape: Shape): boolean {
  const isMet = ({ fields }: NodeTerm): boolean =>
    fields[0]!.values.some((name) => fields.every(({ values }) => values.includes(name)));
  return namedNodes(shape)?.some(isMet) === false;
}
