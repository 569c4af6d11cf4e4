// The objects that say how nodes are wired together.
import type { ApiObject } from './kinds.js';
import { fields, integer, list, quote, text, texts, withProblem } from './raw.js';
import { parseLabelSelector } from './selector.js';
import type { Selector } from './types.js';

export interface Layer {
  readonly name: string;
  /** The first of these that a node has gives its domain. */
  readonly labelKeys: readonly string[];
}

/** Widest first. */
export type Hierarchy = readonly Layer[];

export const NODE_LAYER = 'NodeTopologyLayer';
export const CLUSTER_LAYER = 'ClusterTopologyLayer';
/** The most that Kueue allows. */
const MOST_LAYERS = 16;

export const labelLayer = (key: string): Layer => ({ name: key, labelKeys: [key] });

/** Kueue's Topology and KAI's, which are alike. */
export function parseTopology({ spec }: ApiObject): Hierarchy {
  const levels = list(fields(spec).levels).slice(0, MOST_LAYERS);
  return levels.flatMap((level) => text(fields(level).nodeLabel) ?? []).map(labelLayer);
}

/** Koordinator's ClusterNetworkTopology, between its two built-in layers. A layer in a cycle of parents is left out. */
export function parseNetworkTopology({ spec }: ApiObject): Hierarchy {
  const written = list(fields(spec).networkTopologySpec).slice(0, MOST_LAYERS).map(fields);
  const layers: Layer[] = [{ name: CLUSTER_LAYER, labelKeys: [] }];
  for (const parent of layers) {
    for (const { topologyLayer, parentTopologyLayer, labelKey } of written) {
      const name = text(topologyLayer);
      if (!name || name === NODE_LAYER || layers.some((layer) => layer.name === name)) continue;
      if ((text(parentTopologyLayer) ?? CLUSTER_LAYER) === parent.name)
        layers.push({ name, labelKeys: texts(labelKey) });
    }
  }
  return [...layers, { name: NODE_LAYER, labelKeys: [] }];
}

export interface Members {
  readonly names: readonly string[];
  /** In RE2's syntax, and not anchored. */
  readonly patterns: readonly string[];
  readonly selectors: readonly Selector[];
}

export interface HyperNode {
  readonly name: string;
  readonly tier: number;
  readonly tierName: string | undefined;
  readonly nodes: Members;
  /** Volcano selects these by name alone. */
  readonly children: Members;
  readonly problem: string | undefined;
}

export function parseHyperNode({ metadata: { name }, spec }: ApiObject): HyperNode {
  const { tier, tierName, members } = fields(spec);
  return withProblem((complain) => {
    if (integer(tier ?? 0) === undefined) complain(`has the tier ${quote(tier)}`);
    const membersOf = (type: string): Members => {
      const selectors = list(members)
        .map(fields)
        .filter((member) => member.type === type)
        .map(({ selector }) => fields(selector));
      return {
        names: selectors.flatMap(({ exactMatch }) => text(fields(exactMatch).name) ?? []),
        patterns: selectors.flatMap(({ regexMatch }) => text(fields(regexMatch).pattern) ?? []),
        selectors: selectors.flatMap(({ labelMatch }) => {
          const selector = parseLabelSelector(labelMatch);
          if (labelMatch && !selector) complain(`has the invalid labelMatch ${quote(labelMatch)}`);
          return selector ? [selector] : [];
        }),
      };
    };
    return {
      name,
      tier: integer(tier) ?? 0,
      tierName: text(tierName),
      nodes: membersOf('Node'),
      children: membersOf('HyperNode'),
    };
  });
}
