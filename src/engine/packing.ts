// Writes the record that the packing score reads. assembly/packing.ts holds the same offsets, and says what each means.
import type { Arena } from './arena.js';
import type { Column, Engine } from './engine.js';
import type { Pointer } from './kernels.js';

const HEADER_BYTES = 64;
const USE_BYTES = 16;
const ACCELERATOR_BYTES = 48;

export interface Use {
  readonly total: Column;
  readonly used: Column;
  readonly amount: number;
}

export interface AcceleratorUse extends Use {
  readonly perCpu: number;
  readonly perMemory: number;
  readonly unit: number;
  readonly trespass: number;
}

export interface PackingRecord {
  readonly kinds: Pointer;
  readonly prices: Pointer;
  readonly opening: number;
  readonly splitting: number;
  readonly leftover: number;
  readonly stranding: number;
  readonly softness: number;
  readonly fullMarks: number;
  readonly cpu: Use;
  readonly memory: Use;
  readonly packed: Use;
  readonly accelerators: readonly AcceleratorUse[];
}

export function writePacking(engine: Engine, arena: Arena, record: PackingRecord): Pointer {
  const { accelerators } = record;
  const start = arena.bytes(HEADER_BYTES + 3 * USE_BYTES + accelerators.length * ACCELERATOR_BYTES);
  const { i32, f64 } = engine.heap;
  i32[start >> 2] = record.kinds;
  i32[(start >> 2) + 1] = record.prices;
  i32[(start >> 2) + 2] = accelerators.length;
  let next = (start >> 3) + 2;
  const write = (...values: number[]): void => values.forEach((value) => (f64[next++] = value));
  const writeUse = ({ total, used, amount }: Use): void => {
    i32[2 * next] = total.at;
    i32[2 * next++ + 1] = used.at;
    write(amount);
  };
  write(record.opening, record.splitting, record.leftover, record.stranding, record.softness, record.fullMarks);
  for (const use of [record.cpu, record.memory, record.packed]) writeUse(use);
  for (const accelerator of accelerators) {
    writeUse(accelerator);
    write(accelerator.perCpu, accelerator.perMemory, accelerator.unit, accelerator.trespass);
  }
  return start;
}
