// Loads the WebAssembly module. The functions are documented where they are written, in assembly/.
import { readFileSync } from 'node:fs';

/** A byte offset into the shared memory. 0 means none. */
export type Pointer = number;

export interface Kernels {
  heapBase(): Pointer;
  fill(at: Pointer, byte: number, bytes: number): void;
  copy(to: Pointer, from: Pointer, bytes: number): void;

  filter(
    codes: Pointer,
    count: number,
    column: Pointer,
    table: Pointer,
    least: number,
    most: number,
    code: number,
    missingCode: number,
  ): void;
  filterFew(codes: Pointer, count: number, column: Pointer, codeByEntry: Pointer): void;
  listUnused(out: Pointer, most: number, total: Pointer, used: Pointer, count: number): number;
  summariseBlock(index: Pointer, block: number): void;
  rankBlocks(list: Pointer, request: Pointer, index: Pointer, keep: number, heap: Pointer): number;
  exclude(codes: Pointer, entries: Pointer, length: number, code: number): void;
  merge(codes: Pointer, other: Pointer, count: number, code: number): void;
  either(codes: Pointer, other: Pointer, count: number): void;
  countShort(codes: Pointer, count: number, free: Pointer, amount: bigint): number;
  filterFit(codes: Pointer, count: number, request: Pointer, code: number): void;
  filterCards(codes: Pointer, count: number, request: Pointer, code: number): void;
  pickCards(request: Pointer, node: number, taken: number): number;
  histogram(out: Pointer, codes: Pointer, count: number): void;
  listPassing(out: Pointer, mask: Pointer, nodeByTie: Pointer, nodes: number): number;

  project(table: Pointer, column: Pointer, entries: Pointer, length: number, weight: number, mask: Pointer): number;
  leastIn(table: Pointer, seen: Pointer, entries: number): number;
  countDomains(seen: Pointer, column: Pointer, mask: Pointer, count: number): number;
  roomByDomain(table: Pointer, column: Pointer, request: Pointer, count: number, limit: number): void;

  scoreInto(keys: Pointer, request: Pointer, count: number): void;
  addLookup(raw: Pointer, count: number, column: Pointer, table: Pointer, factor: number, constant: number): void;
  addWhereClear(raw: Pointer, count: number, codes: Pointer, value: number): void;
  scaleImages(raw: Pointer, count: number, low: number, high: number, weight: number): void;
  markInfeasible(mask: Pointer, keys: Pointer, count: number): void;
  normalize(keys: Pointer, count: number, raw: Pointer, mask: Pointer, mode: number, weight: number): void;
  best(keys: Pointer, count: number, below: number): number;

  rankInto(list: Pointer, request: Pointer, count: number, keep: number): number;
  placeInto(
    out: Pointer,
    wanted: number,
    request: Pointer,
    list: Pointer,
    listed: number,
    floor: number,
    touched: Pointer,
    touches: number,
    nodeByTie: Pointer,
    marks: Pointer,
    heap: Pointer,
  ): number;
  searchScratchBytes(problem: Pointer, count: number): number;
  searchInto(counts: Pointer, problem: Pointer, nodes: Pointer, count: number, scratch: Pointer, steps: number): number;
}

/** The kernels that are worth sending to a worker. */
export type Call = { [Name in 'rankInto' | 'searchInto']: [Name, ...Parameters<Kernels[Name]>] }[
  'rankInto' | 'searchInto'];

export interface SharedMemory {
  readonly buffer: SharedArrayBuffer;
  grow(pages: number): number;
}

// Node's type definitions leave WebAssembly out.
declare const WebAssembly: {
  Memory: new (limits: { initial: number; maximum: number; shared: true }) => SharedMemory;
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { exports: Kernels };
};

/** Must equal `maximumMemory` in asconfig.json. Just under 2 GiB keeps every pointer a positive i32. */
const MAX_PAGES = 32767;

/** Reached through the package root, so that it is the same file from src/ and from dist/. */
export const built = (path: string): URL => new URL(`../../dist/${path}`, import.meta.url);

export const createMemory = (): SharedMemory =>
  new WebAssembly.Memory({ initial: 1, maximum: MAX_PAGES, shared: true });
export const compile = (): object => new WebAssembly.Module(readFileSync(built('kernels.wasm')));
export const instantiate = (module: object, memory: SharedMemory): Kernels =>
  new WebAssembly.Instance(module, { env: { memory } }).exports;

export function runCalls(kernels: Kernels, calls: readonly Call[]): number[] {
  return calls.map(([name, ...args]) => (kernels[name] as (...args: number[]) => number)(...args));
}
