// Gives each node a row in the columns.
import type { Column, Engine } from '../engine/engine.js';
import type { Node, Pod } from '../model/types.js';

/** A pod that is charged to a node: bound there, or planned. */
export interface Resident {
  pod: Pod;
  readonly site: Site;
}

/** A node's row. It outlives the node for as long as pods are bound to that name. */
export interface Site {
  readonly slot: number;
  readonly name: string;
  node: Node | undefined;
  readonly residents: Resident[];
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

/** The verdict of a row with no node. */
export const ABSENT = 255;
const MAX_DIMENSIONS = 256;

function valueOf(node: Node, key: string): string | undefined {
  if (key === NODE_NAME) return node.name;
  if (key !== TAINT_SET) return node.labels.get(key);
  return node.unschedulable || node.taints.length > 0 ? JSON.stringify([node.unschedulable, node.taints]) : undefined;
}

export class Sites {
  /** A verdict column that passes every node. */
  readonly present: Column;
  /** Ties go by name, so that the order in which nodes arrived never shows in a plan. */
  readonly ties: Column;
  readonly slotByTie: Column;
  /** The sites that have a node, by name. Good after `settle`. */
  ordered: Site[] = [];
  /** Moves with every change to a node. */
  version = 0;
  readonly #engine: Engine;
  readonly #byName = new Map<string, Site>();
  readonly #bySlot: (Site | undefined)[] = [];
  readonly #spareSlots: number[] = [];
  readonly #dimensions = new Map<string, Dimension>();
  readonly #arrived = new Set<Site>();
  #orderIsStale = false;

  constructor(engine: Engine) {
    this.#engine = engine;
    this.present = engine.column(1, ABSENT);
    this.ties = engine.column(8);
    this.slotByTie = engine.column(4);
  }

  named(name: string): Site | undefined {
    return this.#byName.get(name);
  }

  at(slot: number): Site {
    return this.#bySlot[slot]!;
  }

  all(): Iterable<Site> {
    return this.#byName.values();
  }

  open(name: string): Site {
    let site = this.#byName.get(name);
    if (site) return site;
    site = { slot: this.#spareSlots.pop() ?? this.#bySlot.length, name, node: undefined, residents: [], version: 0 };
    this.#bySlot[site.slot] = site;
    this.#byName.set(name, site);
    this.#engine.reserve(this.#bySlot.length);
    return site;
  }

  closeIfUnused(site: Site): void {
    if (site.node || site.residents.length > 0 || this.#byName.get(site.name) !== site) return;
    this.#byName.delete(site.name);
    this.#bySlot[site.slot] = undefined;
    this.#spareSlots.push(site.slot);
  }

  setNode(site: Site, node: Node | undefined): void {
    if (!site.node !== !node) this.#orderIsStale = true;
    if (!site.node) this.#arrived.add(site);
    site.node = node;
    site.version++;
    this.version++;
    this.#engine.heap.u8[this.present.at + site.slot] = node ? 0 : ABSENT;
    for (const [key, dimension] of this.#dimensions) this.#write(key, dimension, site);
  }

  /** Built when first asked for, then kept up to date. Good until the next `settle`. */
  dimension(key: string): Dimension {
    let dimension = this.#dimensions.get(key);
    if (dimension) return dimension;
    dimension = { column: this.#engine.column(4), ids: new Map() };
    for (const site of this.ordered) this.#write(key, dimension, site);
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
    }
  }

  #order(): void {
    const kept = this.ordered.filter((site) => !this.#arrived.has(site));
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

  #write(key: string, { column, ids }: Dimension, { node, slot }: Site): void {
    const value = node && valueOf(node, key);
    if (value !== undefined && !ids.has(value)) ids.set(value, ids.size + 1);
    this.#engine.heap.i32[(column.at >> 2) + slot] = value === undefined ? 0 : ids.get(value)!;
  }
}
