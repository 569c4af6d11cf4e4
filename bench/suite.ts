// Every case, and the ratios between them that have targets.
import { cardCases } from './cases/cards.js';
import { changeCases } from './cases/change.js';
import { claimCases } from './cases/claims.js';
import { dumpCases } from './cases/dump.js';
import { kernelCases } from './cases/kernel.js';
import { loopCase } from './cases/loop.js';
import { readOpenb } from './cases/openb.js';
import { gangCases, loneCase, oracleCases } from './cases/planner.js';
import { preemptionCases } from './cases/preemption.js';
import { shareCases } from './cases/shares.js';
import { traceCases } from './cases/trace.js';
import type { Case } from './measure.js';
import type { Target } from './ratios.js';
import type { Session } from './session.js';
import { inTurns } from './turns.js';

export interface SuiteOptions {
  readonly quick?: boolean;
  readonly million?: boolean;
  readonly trace?: string;
  readonly workers: number;
}

/** Cases that share a stage are next to one another. */
export function casesOf(session: Session, { quick, million, trace, workers }: SuiteOptions): Case[] {
  const { small, medium, large } = session.sizes;
  const openb = trace === undefined ? undefined : readOpenb(trace);
  const onWorkers = (nodes: number, own: Session): Case[] =>
    [...new Set([1, 2, workers])].map((count) => loneCase(own, 'mixed', nodes, count));
  return [
    ...[small, medium, large].flatMap((nodes) => [
      ...(['alike', 'mixed', 'constrained'] as const).map((kind) => loneCase(session, kind, nodes)),
      ...gangCases(session, nodes),
      ...(nodes === small
        ? []
        : [
            ...kernelCases(session, nodes),
            ...oracleCases(session, nodes),
            ...(nodes === large ? inTurns(session, (own) => onWorkers(nodes, own)) : onWorkers(nodes, session)),
          ]),
    ]),
    ...inTurns(session, claimCases),
    ...inTurns(session, cardCases),
    ...inTurns(session, (own) => [small, medium].flatMap((nodes) => preemptionCases(own, nodes))),
    ...[large / 10, large].flatMap((nodes) => preemptionCases(session, nodes)),
    // A short run varies most, and costs least to repeat.
    loopCase(small, 10 * small, quick ? 1 : 20),
    loopCase(medium, 10 * medium, quick ? 1 : 7),
    loopCase(large, 10 * small, quick ? 1 : 3),
    ...changeCases(quick ? small : medium, session.seed),
    ...dumpCases(quick ? small : medium),
    ...(million ? [loopCase(large / 10, large, 1), loopCase(large, 10 * large, 1)] : []),
    ...(openb ? [...shareCases(session, openb), ...traceCases(session, openb)] : []),
  ];
}

export function targetsOf({ sizes: { medium, large, gang } }: Session, against = ''): Target[] {
  const faster = (of: string, atLeast: number): Target => ({ of, to: `${of}@${against}`, figure: 'speed', atLeast });
  const loop = (nodes: number): string => `loop/${nodes}/${10 * nodes}-pods`;
  return [
    ...[medium, large].map((nodes): Target => {
      return { of: `kernel/${nodes}/wasm`, to: `kernel/${nodes}/javascript`, figure: 'speed', atLeast: 2 };
    }),
    ...['inline', 'charged'].map((variant): Target => {
      return { of: `gang/${medium}/${variant}`, to: `gang/${medium}/oracle`, figure: 'speed', atLeast: 100 };
    }),
    faster(`change/${medium}/end`, 100),
    faster(`change/${medium}/racks`, 20),
    faster(`constrained/${large}/inline`, 10),
    faster(`mixed/${large}/inline`, 5),
    { of: `mixed/${large}/workers-2`, to: `mixed/${large}/workers-1`, figure: 'speed', atLeast: 1.6 },
    { of: `claims/${gang}/claimed`, to: `claims/${gang}/requested`, figure: 'time', atMost: 10 },
    { of: `cards/${medium}/shares`, to: `cards/${medium}/whole`, figure: 'time', atMost: 4 },
    { of: `preemption/${medium}/full`, to: `preemption/${medium}/empty`, figure: 'time', atMost: 20 },
    ...[medium, large].flatMap((nodes): Target[] => [
      { of: `preemption/${nodes}/full`, to: `preemption/${nodes / 10}/full`, figure: 'time', atMost: 12 },
      { of: loop(nodes), to: loop(nodes / 10), figure: 'time', atMost: 15 },
      { of: loop(nodes), to: loop(nodes / 10), figure: 'memory', atMost: 11 },
    ]),
  ];
}
