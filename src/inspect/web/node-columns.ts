import type { Cache } from '../../cache/cache.js';
import { deviceUseOn } from '../../cache/device-use.js';
import { inUnits } from '../../model/quantity.js';
import type { Node } from '../../model/types.js';
import type { Nodes, Snapshot } from '../page/snapshot.js';
import { mostTelling, mostTellingResources, naturally } from '../view/resources.js';

const MOST_RESOURCES = 12;
const MOST_LABELS = 24;
/** Labels that say where a node is or what it is for, the best to group by first. */
const TELLING_LABELS = [/rack|leaf|clique/, /block|spine|network/, /topology|zone/, /pool|group|instance-type|product/];

export function nodeColumns(cache: Cache): Nodes {
  const nodes = cache.nodes.ordered.map(({ node }) => node!);
  const offered = new Set<string>();
  for (const { allocatable } of nodes) for (const [name, amount] of allocatable) if (amount > 0n) offered.add(name);
  return {
    names: nodes.map(({ name }) => name),
    cordoned: nodes.map(({ unschedulable }) => (unschedulable ? 1 : 0)),
    resources: mostTellingResources(offered, MOST_RESOURCES).map((name) => ({
      name,
      total: nodes.map(({ allocatable }) => inUnits(name, allocatable.get(name) ?? 0n)),
    })),
    labels: labelColumns(nodes),
  };
}

export function usedColumns({ nodes, ledger }: Cache, { resources }: Nodes): number[][] {
  return resources.map(({ name }) => {
    const { used } = ledger.account(name);
    return nodes.ordered.map(({ slot }) => inUnits(name, used.at(slot)));
  });
}

export function deviceColumns(cache: Cache): Pick<Snapshot, 'devices' | 'deviceUse'> {
  const all = cache.nodes.ordered.flatMap((nodeInfo, node) =>
    deviceUseOn(cache, nodeInfo).map((use) => ({ use, node })),
  );
  return {
    devices: {
      node: all.map(({ node }) => node),
      id: all.map(({ use }) => use.id),
      type: all.map(({ use }) => use.type),
    },
    deviceUse: all.map(({ use }) => [use.percent, use.holders]),
  };
}

/** Leaves out the labels that divide nothing: those alike on every node, and those that differ on each. */
function labelColumns(nodes: readonly Node[]): Nodes['labels'] {
  const seen = new Map<string, { readonly values: Set<string>; nodes: number }>();
  for (const { labels } of nodes) {
    for (const [key, value] of labels) {
      if (!seen.has(key)) seen.set(key, { values: new Set(), nodes: 0 });
      seen.get(key)!.values.add(value);
      seen.get(key)!.nodes++;
    }
  }
  const dividing = [...seen].flatMap(([key, { values, nodes: labelled }]) =>
    values.size < labelled && (values.size > 1 || labelled < nodes.length) ? key : [],
  );
  return mostTelling(dividing, TELLING_LABELS, MOST_LABELS).map((key) => {
    const values = [...seen.get(key)!.values].sort(naturally);
    const indexes = new Map<string | undefined, number>(values.map((value, index) => [value, index]));
    return { key, values, at: nodes.map(({ labels }) => indexes.get(labels.get(key)) ?? -1) };
  });
}
