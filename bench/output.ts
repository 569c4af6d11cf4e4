// What the benchmarks and the load test print, and how they read their flags and fail.
import { InvalidArgumentError } from 'commander';
import os from 'node:os';
import { causeOf } from '../dist/cli/errors.js';

export const machine = {
  cpu: os.cpus()[0]?.model ?? 'unknown',
  cores: os.availableParallelism(),
  memoryGiB: Math.round(os.totalmem() / 2 ** 30),
  node: process.version,
};

export const MACHINE_LINE = `${machine.cpu}, ${machine.cores} cores, ${machine.memoryGiB} GiB, Node.js ${machine.node}`;

/** Three significant digits, and never fewer than the whole part. */
export function figure(value: number | undefined): string {
  if (value === undefined) return '-';
  return value.toLocaleString('en-US', value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

/** A negative width aligns its cell to the left. */
export function row(widths: readonly number[], cells: readonly string[]): string {
  const padded = cells.map((cell, index) => {
    const width = widths[index] ?? 0;
    return width < 0 ? cell.padEnd(-width) : cell.padStart(width);
  });
  return padded.join('  ').trimEnd();
}

export function wholeNumberFrom(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number, ${least} or more.`);
  };
}

export function fail(error: unknown): never {
  console.error(`error: ${causeOf(error)}`);
  process.exit(1);
}
