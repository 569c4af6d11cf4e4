import type { Result } from './measure.js';

const FIGURES = {
  speed: ({ pods, seconds }: Result) => pods / seconds,
  time: ({ seconds }: Result) => seconds,
  memory: ({ details }: Result) => details!.keptMiB!,
};

/** A bound on one case's figure over another's. */
export interface Target {
  readonly of: string;
  readonly to: string;
  readonly figure: keyof typeof FIGURES;
  readonly atLeast?: number;
  readonly atMost?: number;
}

export interface Ratio extends Target {
  readonly value: number;
  /** In percent. */
  readonly margin: number | undefined;
  readonly met: boolean;
}

/** Leaves out the targets whose cases did not both run. */
export function ratiosOf(targets: readonly Target[], results: ReadonlyMap<string, Result>): Ratio[] {
  return targets.flatMap((target) => {
    const [of, to] = [results.get(target.of), results.get(target.to)];
    if (!of || !to) return [];
    const value = FIGURES[target.figure](of) / FIGURES[target.figure](to);
    const margin = target.figure !== 'memory' && of.margin && to.margin ? Math.hypot(of.margin, to.margin) : undefined;
    return { ...target, value, margin, met: value >= (target.atLeast ?? 0) && value <= (target.atMost ?? Infinity) };
  });
}
