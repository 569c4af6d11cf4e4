// Gives each node a row in the columns.
import type { Column, Engine } from '../engine/engine.js';
import type { Node, Pod } from '../model/types.js';

/** A pod that is charged to a node: bound there, or planned. */
export interface PodInfo {
  pod: Pod;
  readonly nodeInfo: NodeInfo;
}

/** A node's row. It outlives the node for as long as pods are bound to that name. */
export interface NodeInfo {
  readonly slot: number;
  readonly name: string;
  node: Node | undefined;
  readonly podInfos: PodInfo[];
  /** Moves when the node changes or someone else binds a pod to it, which a plan made earlier did not know. */
  version: number;
}

/** A property of nodes as a column of small numbers. 0 means that a node lacks it. */
export interface Dimension {
  readonly column: Column;
  readonly ids: Map<string, number>;
}

/** Dimensions that are not labels. No label key has a space. */
export const NODE_NAME = 'node name';
export const TAINT_SET = 'taint set';

/** The filter code of a row with no node. */
export const ABSENT = 255;
const MAX_DIMENSIONS = 256;

function valueOf(node: Node, key: string): string | undefined {
  if (key === NODE_NAME) return node.name;
  if (key !== TAINT_SET) return node.labels.get(key);
  return node.unschedulable || node.taints.length > 0 ? JSON.stringify([node.unschedulable, node.taints]) : undefined;
}

export class Nodes {
  /** A filter code column that passes every node. */
  readonly present: Column;
  /** Ties go by name, so that the order in which nodes arrived never shows in a plan. */
  readonly ties: Column;
  readonly slotByTie: Column;
  /** The nodes that have a node, by name. Good after `settle`. */
  ordered: NodeInfo[] = [];
  /** The nodes that have announced maintenance. */
  readonly dueForMaintenance = new Set<NodeInfo>();
  /** Moves with every change to a node. */
  version = 0;
  /** Moves when a dimension is dropped, after which its values have other numbers. */
  renumberings = 0;
  readonly #engine: Engine;
  readonly #byName = new Map<string, NodeInfo>();
  readonly #bySlot: (NodeInfo | undefined)[] = [];
  readonly #spareSlots: number[] = [];
  readonly #dimensions = new Map<string, Dimension>();
  readonly #arrived = new Set<NodeInfo>();
  #orderIsStale = false;

  constructor(engine: Engine) {
    this.#engine = engine;
    this.present = engine.column(1, ABSENT);
    this.ties = engine.column(8);
    this.slotByTie = engine.column(4);
  }

  named(name: string): NodeInfo | undefined {
    return this.#byName.get(name);
  }

  at(slot: number): NodeInfo {
    return this.#bySlot[slot]!;
  }

  all(): Iterable<NodeInfo> {
    return this.#byName.values();
  }

  open(name: string): NodeInfo {
    let nodeInfo = this.#byName.get(name);
    if (nodeInfo) return nodeInfo;
    nodeInfo = { slot: this.#spareSlots.pop() ?? this.#bySlot.length, name, node: undefined, podInfos: [], version: 0 };
    this.#bySlot[nodeInfo.slot] = nodeInfo;
    this.#byName.set(name, nodeInfo);
    this.#engine.reserve(this.#bySlot.length);
    return nodeInfo;
  }

  closeIfUnused(nodeInfo: NodeInfo): void {
    if (nodeInfo.node || nodeInfo.podInfos.length > 0 || this.#byName.get(nodeInfo.name) !== nodeInfo) return;
    this.#byName.delete(nodeInfo.name);
    this.#bySlot[nodeInfo.slot] = undefined;
    this.#spareSlots.push(nodeInfo.slot);
  }

  setNode(nodeInfo: NodeInfo, node: Node | undefined): void {
    if (!nodeInfo.node !== !node) this.#orderIsStale = true;
    if (!nodeInfo.node) this.#arrived.add(nodeInfo);
    nodeInfo.node = node;
    this.dueForMaintenance[node?.unavailableFrom === undefined ? 'delete' : 'add'](nodeInfo);
    nodeInfo.version++;
    this.version++;
    this.#engine.heap.u8[this.present.at + nodeInfo.slot] = node ? 0 : ABSENT;
    for (const [key, dimension] of this.#dimensions) this.#write(key, dimension, nodeInfo);
  }

  /** Built when first asked for, then kept up to date. Good until the next `settle`. */
  dimension(key: string): Dimension {
    let dimension = this.#dimensions.get(key);
    if (dimension) return dimension;
    dimension = { column: this.#engine.column(4), ids: new Map() };
    for (const nodeInfo of this.ordered) this.#write(key, dimension, nodeInfo);
    this.#dimensions.set(key, dimension);
    return dimension;
  }

  /** Finishes a batch of changes. */
  settle(): void {
    if (this.#orderIsStale) this.#order();
    const tooMany = this.#dimensions.size > MAX_DIMENSIONS;
    for (const [key, { column, ids }] of this.#dimensions) {
      // Values are never taken back, so a dimension that has outlived many nodes is built again.
      if (!tooMany && ids.size <= 2 * this.ordered.length + 16) continue;
      this.#engine.dropColumn(column);
      this.#dimensions.delete(key);
      this.renumberings++;
    }
  }

  #order(): void {
    const kept = this.ordered.filter((nodeInfo) => !this.#arrived.has(nodeInfo));
    this.ordered = kept
      .concat([...this.#arrived])
      .filter(({ node }) => node)
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    const { f64, i32 } = this.#engine.heap;
    this.ordered.forEach(({ slot }, rank) => {
      const tie = this.ordered.length - 1 - rank;
      f64[(this.ties.at >> 3) + slot] = tie;
      i32[(this.slotByTie.at >> 2) + tie] = slot;
    });
    this.#arrived.clear();
    this.#orderIsStale = false;
  }

  #write(key: string, { column, ids }: Dimension, { node, slot }: NodeInfo): void {
    const value = node && valueOf(node, key);
    if (value !== undefined && !ids.has(value)) ids.set(value, ids.size + 1);
    this.#engine.heap.i32[(column.at >> 2) + slot] = value === undefined ? 0 : ids.get(value)!;
  }
}
