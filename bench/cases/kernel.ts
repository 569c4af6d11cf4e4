// The fused filter and score over every node, in WebAssembly and as the same loop in JavaScript.
import assert from 'node:assert/strict';
import type { Column } from '../../dist/engine/engine.js';
import { Arena } from '../../dist/engine/arena.js';
import { KEY_SCALE, type ScoreTerm } from '../../dist/engine/score-request.js';
import type { Pod } from '../../dist/model/types.js';
import { balancedTerms, scoredTerms } from '../../dist/plan/plugins/resources.js';
import { type Case, measure } from '../measure.js';
import type { Session } from '../session.js';
import type { Stage } from '../stage.js';
import { lonePods } from '../workloads.js';

interface Term {
  readonly total: Float64Array;
  readonly used: Float64Array;
  readonly amount: number;
  readonly weight: number;
}

interface PlainRequest {
  readonly codes: Uint8Array;
  readonly ties: Float64Array;
  readonly fit: readonly { readonly free: Float64Array; readonly amount: number }[];
  readonly scored: readonly Term[];
  readonly balanced: readonly Term[];
}

/** LeastAllocated and BalancedAllocation. It compares doubles where the kernel compares i64, which favours it. */
function scoreInto(keys: Float64Array, { codes, ties, fit, scored, balanced }: PlainRequest): void {
  const [first, second] = balanced as [Term, Term];
  for (let node = 0; node < keys.length; node++) {
    let fits = codes[node] === 0;
    for (let term = 0; term < fit.length; term++) fits &&= fit[term]!.free[node]! >= fit[term]!.amount;
    if (!fits) {
      keys[node] = -1;
      continue;
    }
    let sum = 0;
    let weights = 0;
    for (let term = 0; term < scored.length; term++) {
      const { total, used, amount, weight } = scored[term]!;
      const capacity = total[node]!;
      if (capacity === 0) continue;
      sum += weight * Math.floor((100 * Math.max(0, capacity - used[node]! - amount)) / capacity);
      weights += weight;
    }
    const gap =
      first.total[node]! > 0 && second.total[node]! > 0
        ? Math.min(1, (first.used[node]! + first.amount) / first.total[node]!) -
          Math.min(1, (second.used[node]! + second.amount) / second.total[node]!)
        : 0;
    const score = Math.floor(sum / Math.max(weights, 1)) + Math.floor((1 - Math.abs(gap) / 2) * 100);
    keys[node] = score * KEY_SCALE + ties[node]!;
  }
}

function plainRequest({ cache, planner }: Stage, pod: Pod, codes: number): PlainRequest {
  const { heap, count } = cache.engine;
  const doubles = ({ at }: Column): Float64Array => heap.f64.slice(at / 8, at / 8 + count);
  const plain = ({ total, used, amount, weight }: ScoreTerm): Term => ({
    total: doubles(total),
    used: doubles(used),
    amount,
    weight,
  });
  return {
    codes: heap.u8.slice(codes, codes + count),
    ties: doubles(cache.nodes.ties),
    fit: planner.framework.fitTerms(pod).map(({ free: { at }, amount }) => ({
      free: Float64Array.from(heap.i64.subarray(at / 8, at / 8 + count), Number),
      amount: Number(amount),
    })),
    scored: scoredTerms(cache.ledger, pod.shape, cache.profileOf(pod)).map(plain),
    balanced: balancedTerms(cache.ledger, pod.shape, cache.profileOf(pod)).map(plain),
  };
}

export function kernelCases(session: Session, nodes: number): Case[] {
  return (['wasm', 'javascript'] as const).map((language) => ({
    name: `kernel/${nodes}/${language}`,
    async run() {
      const stage = await session.usualStage(nodes);
      const { engine } = stage.cache;
      const { framework } = stage.planner;
      return stage.withUnits(lonePods('alike', 1, session.random()), async ([unit]) => {
        const pod = unit!.members[0]!;
        const arena = new Arena(engine);
        const codes = framework.codes(arena, pod, [], 0);
        const [request, out] = [framework.job(arena, pod, codes), arena.scores()];
        const [plain, keys] = [plainRequest(stage, pod, codes), new Float64Array(engine.count)];
        const loops = {
          wasm: () => engine.kernels.scoreInto(out, request, engine.count),
          javascript: () => scoreInto(keys, plain),
        };
        loops.wasm();
        loops.javascript();
        assert.deepEqual(engine.heap.f64.slice(out / 8, out / 8 + engine.count), keys, 'the two loops disagree');
        const timing = await measure(loops[language], session.sizes.seconds);
        arena.release();
        return { pods: 1, ...timing, details: { nsPerNode: (1e9 * timing.seconds) / nodes } };
      });
    },
  }));
}
