// Turns each dialect's request into a ladder of levels.
import type { Cache } from '../../cache/cache.js';
import type { TopologyRequest } from '../../model/gang.js';
import { KINDS } from '../../model/kinds.js';
import { quote } from '../../model/raw.js';
import { CLUSTER_LAYER, type Hierarchy, labelLayer, type Layer, NODE_LAYER } from '../../model/topology.js';
import type { Node, Status } from '../../model/types.js';

/** One way to divide nodes into domains. */
export interface Level {
  /** Equal for levels that divide them alike. */
  readonly key: string;
  /** Such as `in one "rack"`. */
  readonly phrase: string;
  /** Makes the function that names a node's domain, if it is in one. */
  namer(): (node: Node) => string | undefined;
}

export interface LevelPath {
  /** Narrowest first. */
  readonly levels: readonly Level[];
  /** Whether the pods must share a domain of the last level. If not, the whole cluster comes after it. */
  readonly hard: boolean;
}

const invalid = (message: string): Status => ({ reason: 'Invalid', message });
const unread = (why: string): Status => ({ reason: 'SchedulerError', message: `a topology is required, and ${why}` });

export class Levels {
  readonly #cache: Cache;
  #topologyVersion = 0;

  constructor(cache: Cache) {
    this.#cache = cache;
    cache.events.on('topology', () => this.#topologyVersion++);
  }

  /** A requirement that cannot be evaluated gives a reason to wait. A preference that cannot is left out. */
  ladderFor(request: TopologyRequest): LevelPath | Status {
    const ladder = this.#resolve(request);
    return 'message' in ladder && request.required.length === 0 ? { levels: [], hard: false } : ladder;
  }

  #resolve(request: TopologyRequest): LevelPath | Status {
    const { source, topologyName, required } = request;
    if (source === 'volcano') return this.#ofTiers(request);
    if (source === 'native') return { levels: [levelOfLabels(required.map(String))], hard: true };
    if (source === 'kueue') return climb(this.#kueueHierarchy(request), request);

    const { items, unknown, kind, availability } = this.#cache.topologies[source];
    if (unknown) return unread(unknown);
    // KAI's levels are node labels too, and mean the same where no object can list them.
    if (source === 'kai' && (!topologyName || availability === 'absent'))
      return climb(this.#kueueHierarchy(request), request);
    const object = `${KINDS[kind].kind} ${quote(topologyName)}`;
    const hierarchy = items.get(topologyName ?? '');
    if (!hierarchy) return invalid(`the level ${quote(required[0])} is required, but ${object} does not exist`);
    const missing = required.find((level) => !hierarchy.some(({ name }) => name === level));
    return missing ? invalid(`${object} has no level ${quote(missing)}`) : climb(hierarchy, request);
  }

  /** Kueue's pods name labels and no object, so the first Topology that has those labels stands in, if there is one. */
  #kueueHierarchy({ required, preferred }: TopologyRequest): Hierarchy {
    const keys = [...new Set([...required, ...preferred])].map(String);
    const { items } = this.#cache.topologies.kueue;
    const listed = [...items.keys()].sort().map((name) => items.get(name)!);
    return listed.find((one) => keys.every((key) => one.some(({ name }) => name === key))) ?? keys.map(labelLayer);
  }

  /** Hard or soft, the lowest tier that fits is the best. */
  #ofTiers({ required: [limit] }: TopologyRequest): LevelPath | Status {
    const { unknown } = this.#cache.hyperNodes.store;
    if (unknown) return unread(unknown);
    const { sound, problem } = this.#cache.hyperNodes.tree;
    const highest =
      typeof limit === 'string' ? sound.find(({ tierName }) => tierName === limit)?.tier : (limit ?? Infinity);
    const tiers = [...new Set(sound.map(({ tier }) => tier))].filter((tier) => tier <= (highest ?? -Infinity));
    const wanted = typeof limit === 'string' ? `of the tier ${quote(limit)}` : `of tier ${limit} or lower`;
    const note = problem ? ` (${problem})` : '';
    if (tiers.length === 0) return invalid(`a HyperNode ${wanted} is required, but there is none to use${note}`);
    const levels = tiers.map((tier): Level => ({
      key: `tier ${tier} ${this.#topologyVersion}`,
      phrase: `in one HyperNode ${wanted}${note}`,
      namer: () => {
        const holders = this.#cache.hyperNodes.holders(tier);
        return ({ name }) => holders.get(name);
      },
    }));
    return { levels, hard: limit !== undefined };
  }
}

/** The layers from the narrowest that is asked for up to the narrowest that is required. */
function climb(hierarchy: Hierarchy, { required, preferred }: TopologyRequest): LevelPath {
  const widest = hierarchy.findLastIndex(({ name }) => required.includes(name));
  const narrowest = hierarchy.findLastIndex(({ name }) => required.includes(name) || preferred.includes(name));
  const levels = [];
  for (let depth = narrowest; depth >= Math.max(widest, 0); depth--)
    levels.push(levelOfPath(hierarchy.slice(0, depth + 1)));
  return { levels, hard: widest >= 0 };
}

function valueIn({ name, labelKeys }: Layer, node: Node): string | undefined {
  for (const key of labelKeys) if (node.labels.has(key)) return node.labels.get(key);
  if (labelKeys.length > 0) return undefined;
  return name === NODE_LAYER ? node.name : name === CLUSTER_LAYER ? '' : undefined;
}

/** Two blocks may each have a rack called `1`, so a domain is known by the layers above it too. */
function levelOfPath(path: Hierarchy): Level {
  const own = path.at(-1)!;
  return {
    key: JSON.stringify(path),
    phrase: `in one ${quote(own.name)}`,
    namer: () => (node) =>
      valueIn(own, node) === undefined ? undefined : JSON.stringify(path.map((layer) => valueIn(layer, node))),
  };
}

/** Nodes that agree on all of these labels. */
export function levelOfLabels(keys: readonly string[]): Level {
  return {
    key: JSON.stringify(keys),
    phrase: `in one ${keys.map(quote).join(' and ')}`,
    namer:
      () =>
      ({ labels }) =>
        keys.every((key) => labels.has(key)) ? JSON.stringify(keys.map((key) => labels.get(key))) : undefined,
  };
}
