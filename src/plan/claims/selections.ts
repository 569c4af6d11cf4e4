import type { Cache } from '../../cache/cache.js';
import { type DeviceState, isPlain } from '../../cache/claims/device-state.js';
import type { Inventory, NodeDevices } from '../../cache/claims/inventory.js';
import type { Column } from '../../engine/engine.js';
import { consumption } from '../../model/claims/capacity.js';
import { Program } from '../../model/claims/cel/program.js';
import type { DeviceOption } from '../../model/claims/device-claim.js';
import type { Device } from '../../model/claims/devices.js';
import { quote } from '../../model/raw.js';
import { tolerates } from '../../model/selector.js';

/** What a selection finds in one list of devices. */
export interface MatchingDevices {
  readonly items: readonly DeviceState[];
  /** Those that would be among them but for a taint. */
  readonly tainted: readonly DeviceState[];
  /** A selector that failed on one of them. */
  readonly fault: string | undefined;
}

type Needs = Pick<DeviceOption, 'tolerations' | 'capacity'>;

const EMPTY: MatchingDevices = { items: [], tainted: [], fault: undefined };

/** The devices that pass one set of selectors. */
export class Selection {
  /** For each node, as i64, how many of its own are free. */
  readonly free: Column;
  /** By node name. */
  readonly faults = new Map<string, string>();
  /** Every driver that it has matched. Selections with none in common have no device in common. */
  readonly drivers = new Set<string>();
  readonly programs: readonly Program[];
  /** False once it has matched a shared or partitioned device, which no count describes. */
  isPlain = true;
  /** True once it has matched a device that draws on the same counter as one of another node. */
  sharesCounters = false;
  readonly #needs: Needs;
  readonly #matches = new WeakMap<readonly DeviceState[], MatchingDevices>();

  constructor(free: Column, programs: readonly Program[], needs: Needs) {
    this.free = free;
    this.programs = programs;
    this.#needs = needs;
  }

  in(nodeDevices: NodeDevices | undefined): MatchingDevices {
    if (!nodeDevices || nodeDevices.items.length === 0) return EMPTY;
    let matching = this.#matches.get(nodeDevices.items);
    if (!matching) this.#matches.set(nodeDevices.items, (matching = this.#sift(nodeDevices.items)));
    return matching;
  }

  #sift(all: readonly DeviceState[]): MatchingDevices {
    let fault: string | undefined;
    const { tolerations, capacity } = this.#needs;
    const passes = (device: Device): boolean =>
      this.programs.every((program) => {
        const answer = program.test(device);
        if (typeof answer === 'string')
          fault ??= `the CEL selector ${quote(program.expression)} failed on device ${device.id}: ${answer}`;
        return answer === true;
      });
    const tainted: DeviceState[] = [];
    const items = all.filter((item) => {
      const device = item.device!;
      if (!passes(device)) return false;
      if ((device.isShareable || capacity.length > 0) && !consumption(device, capacity)) return false;
      if (!device.taints.every((taint) => tolerates(tolerations, taint))) {
        tainted.push(item);
        return false;
      }
      this.isPlain &&= isPlain(item);
      this.sharesCounters ||= item.draws.some(([{ nodes }]) => nodes.size > 1);
      this.drivers.add(device.driver);
      return true;
    });
    return { items, tainted, fault };
  }
}

/** One selection for each distinct set of selectors, with its column kept in step with the inventory. */
export class Selections {
  readonly #cache: Cache;
  readonly #inventory: Inventory;
  readonly #selections = new Map<string, Selection>();
  readonly #programs = new Map<string, Program>();
  readonly #staleNodes = new Set<string>();

  constructor(cache: Cache, inventory: Inventory) {
    this.#cache = cache;
    this.#inventory = inventory;
    const stale = (name: string | undefined): void => {
      if (name !== undefined && this.#selections.size > 0) this.#staleNodes.add(name);
    };
    cache.events.on('nodeDevices', stale);
    // A new node may take over the row of one that has gone.
    cache.events.on('node', (after, before) => before ?? stale(after?.name));
  }

  get size(): number {
    return this.#selections.size;
  }

  get(expressions: readonly string[], needs: Needs): Selection {
    this.settle();
    const key = JSON.stringify([expressions, needs.tolerations, needs.capacity]);
    let selection = this.#selections.get(key);
    if (selection) return selection;
    const programs = expressions.map((expression) => {
      if (!this.#programs.has(expression)) this.#programs.set(expression, new Program(expression));
      return this.#programs.get(expression)!;
    });
    selection = new Selection(this.#cache.engine.column(8), programs, needs);
    this.#selections.set(key, selection);
    for (const name of this.#inventory.local.keys()) this.#count(selection, name);
    return selection;
  }

  /** Brings the inventory and the columns up to date. */
  settle(): void {
    this.#inventory.settle();
    if (this.#staleNodes.size === 0) return;
    for (const name of this.#staleNodes)
      for (const selection of this.#selections.values()) this.#count(selection, name);
    this.#staleNodes.clear();
  }

  /** Only between plans, when nothing reads a column. */
  clear(): void {
    for (const { free } of this.#selections.values()) this.#cache.engine.dropColumn(free);
    this.#selections.clear();
    this.#programs.clear();
    this.#staleNodes.clear();
  }

  #count(selection: Selection, name: string): void {
    const { items, fault } = selection.in(this.#inventory.local.get(name));
    if (fault) selection.faults.set(name, fault);
    else selection.faults.delete(name);
    const nodeInfo = this.#cache.nodes.named(name);
    if (!nodeInfo) return;
    let free = 0;
    for (const { holders } of items) if (holders === 0) free++;
    // The high word stays 0.
    this.#cache.engine.heap.i32[(selection.free.at >> 2) + 2 * nodeInfo.slot] = free;
  }
}
