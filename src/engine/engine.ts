import type { Piscina } from 'piscina';
import { type Log, silentLog } from '../runtime/log.js';
import { Arena } from './arena.js';
import { Heap } from './heap.js';
import {
  built,
  type Call,
  compile,
  createMemory,
  instantiate,
  type Kernels,
  type Pointer,
  runCalls,
} from './kernels.js';

/** One value for each node. It moves when the cluster grows, so read `at` afresh. */
export interface Column {
  at: Pointer;
  readonly width: 1 | 4 | 8;
  /** The byte that fills the rows of nodes not yet seen. */
  readonly blank: number;
}

export interface EngineOptions {
  /** With 0, every kernel runs on the calling thread. */
  readonly workers: number;
  readonly log?: Log;
  /** The least work, in node visits, worth sending to a worker. The default is about a millisecond. */
  readonly visitsPerHop?: number;
  /** Whether the pool starts only once work that it could have taken has cost as much as starting it does. */
  readonly thrifty?: boolean;
}

const LANES = 16;
/** What starting the pool costs, in node visits: about a quarter of a second. */
const POOL_START_VISITS = 25_000_000;
let compiled: object | undefined;

/** The shared memory, its columns, and the threads that run kernels over them. */
export class Engine {
  readonly kernels: Kernels;
  readonly heap: Heap;
  /** How many rows the kernels visit: the nodes, padded to a whole number of vectors. */
  count = LANES;
  /** Set while workers read the columns. Nothing may write them until it resolves. */
  working: Promise<void> | undefined;
  readonly #options: EngineOptions;
  readonly #memory = createMemory();
  readonly #columns = new Set<Column>();
  #capacity = LANES;
  #pool: Promise<Piscina> | undefined;
  #visitsOffered = 0;

  constructor(options: EngineOptions) {
    this.#options = options;
    this.kernels = instantiate((compiled ??= compile()), this.#memory);
    this.heap = new Heap(this.#memory, this.kernels.heapBase());
  }

  column(width: Column['width'], blank = 0): Column {
    const column = { at: this.#blankRows(width, blank), width, blank };
    this.#columns.add(column);
    return column;
  }

  dropColumn(column: Column): void {
    this.#columns.delete(column);
    this.heap.free(column.at, this.#capacity * column.width);
  }

  /** Makes every column at least `rows` long. */
  reserve(rows: number): void {
    this.count = Math.max(this.count, Math.ceil(rows / LANES) * LANES);
    const before = this.#capacity;
    if (rows <= before) return;
    while (this.#capacity < rows) this.#capacity *= 2;
    for (const column of this.#columns) {
      const at = this.#blankRows(column.width, column.blank);
      this.kernels.copy(at, column.at, before * column.width);
      this.heap.free(column.at, before * column.width);
      column.at = at;
    }
  }

  /** Runs `work` with memory that is freed when it returns. */
  withArena<T>(work: (arena: Arena) => T): T {
    const arena = new Arena(this);
    try {
      return work(arena);
    } finally {
      arena.release();
    }
  }

  /** Whether the workers should take work of this many node visits. Each offer counts towards starting a thrifty pool. */
  offer(visits: number): boolean {
    const { workers, visitsPerHop = 250_000, thrifty } = this.#options;
    if (workers === 0 || visits < visitsPerHop) return false;
    return !thrifty || (this.#visitsOffered += visits) >= POOL_START_VISITS;
  }

  runHere(calls: readonly Call[]): number[] {
    return runCalls(this.kernels, calls);
  }

  /** The calls must write to separate blocks. */
  async runOnWorkers(calls: readonly Call[]): Promise<number[]> {
    const results = this.#fanOut(calls);
    const done = (): void => (this.working = undefined);
    this.working = results.then(done, done);
    await this.working;
    return results;
  }

  async close(): Promise<void> {
    await (await this.#pool)?.destroy();
  }

  async #fanOut(calls: readonly Call[]): Promise<number[]> {
    const pool = await (this.#pool ??= this.#startPool());
    const tasks = Math.min(this.#options.workers, calls.length);
    (this.#options.log ?? silentLog).verbose(4, 'Sent a batch to the workers', { calls: calls.length, tasks });
    const dealt = Array.from({ length: tasks }, (_, task) => calls.filter((_, index) => index % tasks === task));
    const results = (await Promise.all(dealt.map((hand) => pool.run(hand)))) as number[][];
    return calls.map((_, index) => results[index % tasks]![Math.floor(index / tasks)]!);
  }

  /** Threads start on first use, so that a small cluster never pays for them. */
  async #startPool(): Promise<Piscina> {
    const { Piscina } = await import('piscina');
    const { workers } = this.#options;
    return new Piscina({
      filename: built('engine/worker.js').href,
      minThreads: workers,
      maxThreads: workers,
      recordTiming: false,
      execArgv: [],
      workerData: { module: compiled, memory: this.#memory },
    });
  }

  #blankRows(width: number, blank: number): Pointer {
    const at = this.heap.allocate(this.#capacity * width);
    this.kernels.fill(at, blank, this.#capacity * width);
    return at;
  }
}
