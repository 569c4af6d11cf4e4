import type { HeldDevice } from '../../model/claims/device-claim.js';
import { type Device, type Slice, type TaintRule, withTaints } from '../../model/claims/devices.js';
import { compareText } from '../../model/intern.js';
import { compact, NONE } from '../../model/raw.js';
import { MultiMap } from '../../util/multimap.js';
import type { Events } from '../events.js';
import { type Counter, type DeviceState, hold } from './device-state.js';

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
  /** By node name, its pools that lack a slice or are invalid. */
  readonly unsoundPools = new MultiMap<string | undefined, string>();
  readonly #unsoundOn = new Map<string, ReadonlySet<string | undefined>>();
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

  get(id: string): DeviceState | undefined {
    return this.#items.get(id);
  }

  /** The devices in the pool's slices, of whatever generation. */
  listedIn(pool: string): Device[] {
    return [...(this.#slices.get(pool) ?? [])].flatMap(({ devices }) => devices);
  }

  hold(devices: readonly HeldDevice[], sign: 1 | -1): void {
    const nodes = new Set<string | undefined>();
    for (const { id, share } of devices) {
      const item = this.#open(id);
      hold(item, share, sign);
      if (item.device) nodes.add(item.device.nodeName);
      else this.#closeIfUnused(item);
      for (const [counter] of item.draws) for (const nodeName of counter.nodes) nodes.add(nodeName);
    }
    for (const nodeName of nodes) this.#touch(this.#devicesOn({ nodeName }));
  }

  #unpack(pool: string): void {
    this.#stalePools.delete(pool);
    const before = this.#unpacked.get(pool) ?? [];
    const emptied = new Set(before.map(({ device }) => this.#devicesOn(device!)));
    for (const item of before) [item.device, item.draws] = [undefined, NONE];
    for (const nodeDevices of emptied) nodeDevices.items = nodeDevices.items.filter(({ device }) => device);

    const all = [...(this.#slices.get(pool) ?? [])];
    const newest = all.reduce((most, { generation }) => Math.max(most, generation), -Infinity);
    const slices = all.filter(({ generation }) => generation === newest).sort((a, b) => compareText(a.name, b.name));
    const after: DeviceState[] = [];
    const arrivals = new MultiMap<NodeDevices, DeviceState>();
    const devicesByNode = new Set(emptied);
    const listed = slices.flatMap(({ devices }) => devices);
    const isWhole = slices.length === slices[0]?.sliceCount;
    const counters = new Map(
      slices.flatMap(({ counters }) =>
        counters.map(([name, free]): [string, Counter] => [name, { free, nodes: new Set() }]),
      ),
    );
    // A slice that is missing may list devices that draw on the same counters.
    const sound = listed.filter((device) => device.counters.every(([name]) => isWhole && counters.has(name)));
    const isSound = isWhole && new Set(sound.map(({ id }) => id)).size === listed.length;
    for (const nodeName of this.#fileUnsound(pool, isSound ? NONE : listed))
      devicesByNode.add(this.#devicesOn({ nodeName }));
    for (const device of isSound || !this.#wholePoolsOnly ? sound : []) {
      const item = this.#open(device.id);
      // A name that a pool lists twice is still one device.
      if (item.device) continue;
      item.device = withTaints(device, this.#taintRules);
      item.poolIsWhole = isWhole;
      item.draws = compact(device.counters.map(([name, amount]) => [counters.get(name)!, amount] as const));
      for (const [counter, amount] of item.draws) {
        counter.nodes.add(device.nodeName);
        if (item.holders > 0) counter.free -= amount;
      }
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

  /** Returns the nodes where the pool was or is unsound. */
  #fileUnsound(pool: string, devices: readonly Device[]): (string | undefined)[] {
    const [before, after] = [this.#unsoundOn.get(pool) ?? [], new Set(devices.map(({ nodeName }) => nodeName))];
    for (const nodeName of before) this.unsoundPools.file(nodeName, pool, -1);
    for (const nodeName of after) this.unsoundPools.file(nodeName, pool, 1);
    if (after.size > 0) this.#unsoundOn.set(pool, after);
    else this.#unsoundOn.delete(pool);
    return [...before, ...after];
  }

  #devicesOn({ nodeName }: Pick<Device, 'nodeName'>): NodeDevices {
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
    if (!item)
      this.#items.set(
        id,
        (item = { id, device: undefined, holders: 0, sharers: 0, consumed: undefined, draws: NONE, poolIsWhole: true }),
      );
    return item;
  }

  #closeIfUnused({ id, device, holders }: DeviceState): void {
    if (!device && holders === 0) this.#items.delete(id);
  }
}

/** Devices that a bind must wait for are tried last. */
const byPool = ({ device: a }: DeviceState, { device: b }: DeviceState): number =>
  Number(!b!.conditions) - Number(!a!.conditions) || compareText(a!.driver, b!.driver) || compareText(a!.pool, b!.pool);
