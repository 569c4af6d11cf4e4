// Writes the record that the score and select kernels read. assembly/score-request.ts holds the same offsets.
import type { ScoringStrategy } from '../model/settings.js';
import type { Arena } from './arena.js';
import type { Column, Engine } from './engine.js';
import type { Pointer } from './kernels.js';

export const KEY_SCALE = 2 ** 24;
export const MAX_AMOUNT = 2n ** 63n - 1n;
export const NORMALIZE = { ofMax: 0, ofMaxReversed: 1, spread: 2, minToMax: 3 } as const;

const STRATEGIES = { LeastAllocated: 0, MostAllocated: 1, RequestedToCapacityRatio: 2 } as const;
const HEADER_BYTES = 64;
const TERM_BYTES = 40;

/** An amount, above 0, that must be free in a column of i64. */
export interface FitTerm {
  readonly name: string;
  readonly free: Column;
  readonly amount: bigint;
}

export interface ScoreTerm {
  readonly total: Column;
  readonly used: Column;
  /** The amount scored for the pod being placed, and for each copy of it that is already placed. */
  readonly amount: number;
  readonly step: number;
  readonly weight: number;
}

export interface ScoreRequest {
  readonly codes: Pointer;
  readonly ties: Pointer;
  readonly bonus: Pointer;
  readonly packing: Pointer;
  readonly cards: Pointer;
  readonly fit: readonly FitTerm[];
  readonly scored: readonly ScoreTerm[];
  readonly balanced: readonly ScoreTerm[];
  readonly strategy: ScoringStrategy;
  readonly fitWeight: number;
  readonly balanceWeight: number;
  readonly balanceChange: boolean;
}

export function writeScoreRequest(engine: Engine, arena: Arena, request: ScoreRequest): Pointer {
  const { fit, scored, balanced, strategy } = request;
  const curve = strategy.type === 'RequestedToCapacityRatio' ? arena.words(curveOf(strategy.shape)) : 0;
  const at = arena.bytes(HEADER_BYTES + (fit.length + scored.length + balanced.length) * TERM_BYTES);
  const { i32, i64, f64 } = engine.heap;
  let term = at + HEADER_BYTES;
  const writeScored = (terms: readonly ScoreTerm[]): Pointer => {
    for (const { total, used, amount, step, weight } of terms) {
      i32[(term >> 2) + 1] = total.at;
      i32[(term >> 2) + 2] = used.at;
      f64[(term >> 3) + 2] = step;
      f64[(term >> 3) + 3] = amount;
      f64[(term >> 3) + 4] = weight;
      term += TERM_BYTES;
    }
    return term;
  };

  const word = at >> 2;
  i32[word] = request.codes;
  i32[word + 1] = request.ties;
  i32[word + 2] = request.bonus;
  i32[word + 3] = term;
  for (const { free, amount } of fit) {
    i32[term >> 2] = free.at;
    i64[(term >> 3) + 2] = amount;
    term += TERM_BYTES;
  }
  i32[word + 4] = term;
  i32[word + 5] = writeScored(scored);
  i32[word + 6] = writeScored(balanced);
  i32[word + 7] = STRATEGIES[strategy.type];
  i32[word + 8] = curve;
  i32[word + 9] = request.packing;
  f64[(at >> 3) + 5] = request.fitWeight;
  f64[(at >> 3) + 6] = request.balanceWeight;
  i32[word + 14] = Number(request.balanceChange);
  i32[word + 15] = request.cards;
  return at;
}

/** Whether a written request's score is LeastAllocated or MostAllocated and balance, of these two totals in this order. */
export function scoresCpuAndMemoryOnly(engine: Engine, request: Pointer, cpu: Column, memory: Column): boolean {
  const { i32 } = engine.heap;
  const [, , bonus, , scored = 0, balanced = 0, end, strategy, , packing] = i32.subarray(
    request >> 2,
    (request >> 2) + 10,
  );
  const isPair = (from: number, to: number | undefined): boolean =>
    to === from + 2 * TERM_BYTES &&
    i32[(from >> 2) + 1] === cpu.at &&
    i32[((from + TERM_BYTES) >> 2) + 1] === memory.at;
  const isPlain = bonus === 0 && packing === 0 && strategy !== STRATEGIES.RequestedToCapacityRatio;
  return isPlain && isPair(scored, balanced) && (balanced === end || isPair(balanced, end));
}

const curves = new WeakMap<ScoringStrategy['shape'], number[]>();

/** A shape's score at each whole percent, with Go's division towards zero. */
export function curveOf(shape: ScoringStrategy['shape']): number[] {
  const scoreAt = (percent: number): number => {
    const next = shape.findIndex(({ utilization }) => percent <= utilization);
    if (next <= 0) return 10 * (shape.at(next)?.score ?? 0);
    const [from, to] = [shape[next - 1]!, shape[next]!];
    const rise = 10 * (to.score - from.score) * (percent - from.utilization);
    return 10 * from.score + Math.trunc(rise / (to.utilization - from.utilization));
  };
  if (!curves.has(shape))
    curves.set(
      shape,
      Array.from({ length: 101 }, (_, percent) => scoreAt(percent)),
    );
  return curves.get(shape)!;
}
