import { type Device, type Slice, type TaintRule, withTaints } from '../../model/claims/devices.js';
import { compareText } from '../../model/intern.js';
import { MultiMap } from '../../util/multimap.js';
import type { Events } from '../events.js';

/** One device's account. It outlives the device's slice for as long as something holds it. */
export interface DeviceState {
  readonly id: string;
  device: Device | undefined;
  /** Allocations that list it, written or planned. */
  holders: number;
  /** False while its pool lacks a slice. */
  poolIsWhole: boolean;
}

/** The devices of one node, or all those that belong to no one node. */
export interface NodeDevices {
  readonly nodeName: string | undefined;
  /** In order of pool, slice and position. A new list whenever the devices change. */
  items: readonly DeviceState[];
  /** Moves with every change to its devices or their holders. No two nodes with devices ever have the same. */
  version: number;
}

/** Every device of each pool's newest generation, and whether it is held. Pools are unpacked when first needed. */
export class Inventory {
  readonly shared: NodeDevices = { nodeName: undefined, items: [], version: 0 };
  readonly local = new Map<string, NodeDevices>();
  readonly #events: Events;
  readonly #slices = new MultiMap<string, Slice>();
  readonly #unpacked = new Map<string, readonly DeviceState[]>();
  readonly #stalePools = new Set<string>();
  readonly #items = new Map<string, DeviceState>();
  #version = 0;
  #taintRules: readonly TaintRule[] = [];
  #wholePoolsOnly = true;

  constructor(events: Events) {
    this.#events = events;
  }

  setSlice(after: Slice | undefined, before: Slice | undefined): void {
    if (before) this.#slices.file(before.pool, before, -1);
    if (after) this.#slices.file(after.pool, after, 1);
    for (const slice of [before, after]) if (slice) this.#stalePools.add(slice.pool);
    if (before && !this.#slices.get(before.pool)) this.#unpack(before.pool);
  }

  /** Changes what every pool offers. */
  setRules(taintRules: readonly TaintRule[], wholePoolsOnly: boolean): void {
    [this.#taintRules, this.#wholePoolsOnly] = [taintRules, wholePoolsOnly];
    for (const pool of this.#slices.keys()) this.#stalePools.add(pool);
  }

  /** Call it before reading any node's devices. */
  settle(): void {
    if (this.#stalePools.size > 0) for (const pool of this.#stalePools) this.#unpack(pool);
  }

  holdersOf(id: string): number {
    return this.#items.get(id)?.holders ?? 0;
  }

  offers(id: string): boolean {
    return this.#items.get(id)?.device !== undefined;
  }

  hold(ids: readonly string[], sign: 1 | -1): void {
    let nodeDevices: NodeDevices | undefined;
    for (const id of ids) {
      const item = this.#open(id);
      item.holders += sign;
      if (!item.device) this.#closeIfUnused(item);
      else if (!nodeDevices || nodeDevices.nodeName !== item.device.nodeName)
        this.#touch((nodeDevices = this.#devicesOn(item.device)));
    }
  }

  #unpack(pool: string): void {
    this.#stalePools.delete(pool);
    const before = this.#unpacked.get(pool) ?? [];
    const emptied = new Set(before.map(({ device }) => this.#devicesOn(device!)));
    for (const item of before) item.device = undefined;
    for (const nodeDevices of emptied) nodeDevices.items = nodeDevices.items.filter(({ device }) => device);

    const all = [...(this.#slices.get(pool) ?? [])];
    const newest = all.reduce((most, { generation }) => Math.max(most, generation), -Infinity);
    const slices = all.filter(({ generation }) => generation === newest).sort((a, b) => compareText(a.name, b.name));
    const after: DeviceState[] = [];
    const arrivals = new MultiMap<NodeDevices, DeviceState>();
    const devicesByNode = new Set(emptied);
    const listed = slices.flatMap(({ devices }) => devices);
    const isWhole = slices.length === slices[0]?.sliceCount;
    const isUsable = !this.#wholePoolsOnly || (isWhole && new Set(listed.map(({ id }) => id)).size === listed.length);
    for (const device of isUsable ? listed : []) {
      const item = this.#open(device.id);
      // A name that a pool lists twice is still one device.
      if (item.device) continue;
      item.device = withTaints(device, this.#taintRules);
      item.poolIsWhole = isWhole;
      after.push(item);
      devicesByNode.add(this.#devicesOn(device));
      arrivals.file(this.#devicesOn(device), item, 1);
    }
    if (after.length > 0) this.#unpacked.set(pool, after);
    else this.#unpacked.delete(pool);
    for (const item of before) this.#closeIfUnused(item);
    for (const nodeDevices of devicesByNode) {
      nodeDevices.items = [...nodeDevices.items, ...(arrivals.get(nodeDevices) ?? [])].sort(byPool);
      if (nodeDevices.items.length === 0 && nodeDevices.nodeName !== undefined) this.local.delete(nodeDevices.nodeName);
      this.#touch(nodeDevices);
    }
  }

  #devicesOn({ nodeName }: Device): NodeDevices {
    if (nodeName === undefined) return this.shared;
    let nodeDevices = this.local.get(nodeName);
    if (!nodeDevices) this.local.set(nodeName, (nodeDevices = { nodeName, items: [], version: 0 }));
    return nodeDevices;
  }

  #touch(nodeDevices: NodeDevices): void {
    nodeDevices.version = ++this.#version;
    this.#events.emit('nodeDevices', nodeDevices.nodeName);
  }

  #open(id: string): DeviceState {
    let item = this.#items.get(id);
    if (!item) this.#items.set(id, (item = { id, device: undefined, holders: 0, poolIsWhole: true }));
    return item;
  }

  #closeIfUnused({ id, device, holders }: DeviceState): void {
    if (!device && holders === 0) this.#items.delete(id);
  }
}

const byPool = ({ device: a }: DeviceState, { device: b }: DeviceState): number =>
  compareText(a!.driver, b!.driver) || compareText(a!.pool, b!.pool);
