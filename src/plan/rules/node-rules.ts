// The rules that look at nothing but the node: cordons, taints, selectors and node affinity.
import type { Cluster } from '../../cluster/cluster.js';
import { TAINT_SET } from '../../cluster/sites.js';
import type { Arena } from '../../engine/arena.js';
import { NORMALIZE } from '../../engine/job.js';
import type { Pointer } from '../../engine/kernels.js';
import { tolerates } from '../../model/selector.js';
import type { Profile } from '../../model/settings.js';
import type { NodeTerm, Pod, Shape, Taint } from '../../model/types.js';
import { NodeCache } from './node-cache.js';
import { gateSelector, gateTerms } from './node-selector.js';
import type { Bearing, Rule } from './rule.js';
import { VERDICT } from './verdicts.js';

const CORDON: Taint = { key: 'node.kubernetes.io/unschedulable', value: '', effect: 'NoSchedule' };

interface Judged {
  readonly verdicts: Pointer;
  /** Set if a preference tells some nodes from others. */
  readonly bearing: Bearing | undefined;
}

export class NodeRules implements Rule {
  readonly #cluster: Cluster;
  readonly #judged: NodeCache<Judged>;
  readonly #included: NodeCache<Pointer>;
  #last: { shape: Shape; profile: Profile; key: string } | undefined;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
    this.#judged = new NodeCache(cluster);
    this.#included = new NodeCache(cluster);
  }

  /** Shared between pods: copy it before writing to it. */
  verdicts(shape: Shape, profile: Profile): Pointer {
    return this.#get(shape, profile).verdicts;
  }

  bearingOn({ shape }: Pod, profile: Profile): Bearing | undefined {
    return this.#get(shape, profile).bearing;
  }

  /** The nodes that a spread constraint counts: those with all of `keys`, under its inclusion policies. Shared. */
  included(shape: Shape, honorsAffinity: boolean, honorsTaints: boolean, keys: readonly string[]): Pointer {
    const cluster = this.#cluster;
    return this.#included.get(`${honorsAffinity} ${honorsTaints} ${keys.join()} ${shape.nodeRulesKey}`, (arena) => {
      const mask = arena.copyOf(cluster.sites.present.at);
      gateSelector(
        cluster,
        mask,
        keys.map((key) => ({ key, operator: 'Exists', values: [] })),
        VERDICT.spreadLabel,
      );
      if (honorsAffinity) this.#gateAffinity(mask, shape);
      if (honorsTaints) this.#gateTaints(arena, mask, shape);
      return mask;
    });
  }

  #get(shape: Shape, profile: Profile): Judged {
    if (this.#last?.shape !== shape || this.#last.profile !== profile)
      this.#last = { shape, profile, key: `${profile.name} ${shape.nodeRulesKey}` };
    return this.#judged.get(this.#last.key, (arena) => this.#judge(arena, shape, profile));
  }

  #judge(arena: Arena, shape: Shape, profile: Profile): Judged {
    const cluster = this.#cluster;
    const { filters, addedAffinity } = profile;
    const verdicts = arena.copyOf(cluster.sites.present.at);
    if (filters.has('NodeAffinity')) gateTerms(cluster, verdicts, namedNodes(shape), VERDICT.narrowed);
    if (filters.has('NodeUnschedulable') && !tolerates(shape.tolerations, CORDON)) {
      this.#gateTaintSets(arena, verdicts, VERDICT.cordoned, (cordoned) => Number(cordoned));
    }
    if (filters.has('TaintToleration')) this.#gateTaints(arena, verdicts, shape);
    if (filters.has('NodeAffinity')) {
      gateTerms(cluster, verdicts, addedAffinity?.required, VERDICT.enforced);
      this.#gateAffinity(verdicts, shape);
    }

    const { engine } = cluster;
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
    return { verdicts, bearing: dislikes || likes ? { score } : undefined };
  }

  #gateAffinity(verdicts: Pointer, { nodeSelector, nodeAffinity }: Shape): void {
    gateSelector(this.#cluster, verdicts, nodeSelector, VERDICT.selector);
    gateTerms(this.#cluster, verdicts, nodeAffinity.required, VERDICT.selector);
  }

  #gateTaints(arena: Arena, verdicts: Pointer, shape: Shape): void {
    this.#gateTaintSets(arena, verdicts, VERDICT.tainted, (_, taints) => untolerated(shape, taints, false));
  }

  #gateTaintSets(
    arena: Arena,
    verdicts: Pointer,
    code: number,
    objections: (cordoned: boolean, taints: Taint[]) => number,
  ): void {
    const { engine, sites } = this.#cluster;
    const table = this.#byTaintSet(objections);
    if (table.some(Boolean))
      engine.kernels.gate(
        verdicts,
        engine.count,
        sites.dimension(TAINT_SET).column.at,
        arena.words(table),
        0,
        0,
        code,
        0,
      );
  }

  #byTaintSet(judge: (cordoned: boolean, taints: Taint[]) => number): number[] {
    const sets = [...this.#cluster.sites.dimension(TAINT_SET).ids.keys()];
    return [0, ...sets.map((set) => judge(...(JSON.parse(set) as [boolean, Taint[]])))];
  }

  /** How many PreferNoSchedule taints each node has that the pod does not tolerate, or 0 if none has any. */
  #dislikes(arena: Arena, shape: Shape): Pointer {
    const { engine, sites } = this.#cluster;
    const table = this.#byTaintSet((_, taints) => untolerated(shape, taints, true));
    if (!table.some(Boolean)) return 0;
    const raw = arena.scores();
    engine.kernels.addLookup(raw, engine.count, sites.dimension(TAINT_SET).column.at, arena.words(table), 1, 0);
    return raw;
  }

  #likes(arena: Arena, shape: Shape, { addedAffinity }: Profile): Pointer {
    const { engine } = this.#cluster;
    const preferred = [...shape.nodeAffinity.preferred, ...(addedAffinity?.preferred ?? [])];
    if (preferred.length === 0) return 0;
    const raw = arena.scores();
    const mask = arena.mask();
    for (const { weight, term } of preferred) {
      engine.kernels.fill(mask, 0, engine.count);
      gateTerms(this.#cluster, mask, [term], VERDICT.selector);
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
