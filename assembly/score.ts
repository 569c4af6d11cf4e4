// The fused filter and score, two nodes at a time, with kube-scheduler's rounding.
import { cardCost, CardRequest, NO_FIT, pickCards } from './cards';
import {
  INFEASIBLE,
  ScoreRequest,
  KEY_SCALE,
  LEAST_ALLOCATED,
  MOST_ALLOCATED,
  Term,
  TERM_BYTES,
} from './score-request';
import { packingScore } from './packing';

/** Static methods, because only there is `@inline` also TypeScript, which the linter must parse. */
export class Pair {
  @inline
  static requested(term: Term, offset: usize, taken: v128): v128 {
    const at = changetype<usize>(term);
    const added = f64x2.add(v128.load64_splat(at, 24), f64x2.mul(v128.load64_splat(at, 16), taken));
    return f64x2.add(v128.load(term.used + offset), added);
  }

  @inline
  static fraction(term: Term, offset: usize, taken: v128): v128 {
    return f64x2.pmin(f64x2.div(Pair.requested(term, offset, taken), v128.load(term.total + offset)), f64x2.splat(1));
  }

  @inline
  static curveAt(curve: usize, percent: f64): f64 {
    return <f64>load<i32>(curve + ((<usize>(<i32>percent)) << 2));
  }

  @inline
  static allocationScore(request: ScoreRequest, offset: usize, taken: v128): v128 {
    const zero = f64x2.splat(0);
    const strategy = request.strategy;
    let sum = zero;
    let weights = zero;
    for (let at = request.scored; at < request.balanced; at += TERM_BYTES) {
      const term = changetype<Term>(at);
      const total = v128.load(term.total + offset);
      const used = f64x2.pmin(Pair.requested(term, offset, taken), total);
      const part = strategy == LEAST_ALLOCATED ? f64x2.sub(total, used) : used;
      let counts = f64x2.gt(total, zero);
      let score = v128.and(f64x2.floor(f64x2.div(f64x2.mul(part, f64x2.splat(100)), total)), counts);
      if (strategy > MOST_ALLOCATED) {
        score = f64x2(
          Pair.curveAt(request.curve, f64x2.extract_lane(score, 0)),
          Pair.curveAt(request.curve, f64x2.extract_lane(score, 1)),
        );
        counts = v128.and(counts, f64x2.gt(score, zero));
      }
      const weight = v128.and(v128.load64_splat(at, 32), counts);
      sum = f64x2.add(sum, f64x2.mul(score, weight));
      weights = f64x2.add(weights, weight);
    }
    const mean = f64x2.div(sum, f64x2.pmax(weights, f64x2.splat(1)));
    return f64x2.floor(strategy > MOST_ALLOCATED ? f64x2.add(mean, f64x2.splat(0.5)) : mean);
  }

  @inline
  static balanceScore(request: ScoreRequest, offset: usize, taken: v128): v128 {
    let deviation: v128;
    if (request.end - request.balanced == TERM_BYTES << 1) {
      const first = changetype<Term>(request.balanced);
      const second = changetype<Term>(request.balanced + TERM_BYTES);
      const both = f64x2.gt(
        f64x2.pmin(v128.load(first.total + offset), v128.load(second.total + offset)),
        f64x2.splat(0),
      );
      const gap = f64x2.abs(f64x2.sub(Pair.fraction(first, offset, taken), Pair.fraction(second, offset, taken)));
      deviation = v128.and(f64x2.mul(gap, f64x2.splat(0.5)), both);
    } else {
      deviation = deviationOfMany(request, offset, taken);
    }
    return f64x2.floor(f64x2.mul(f64x2.sub(f64x2.splat(1), deviation), f64x2.splat(100)));
  }

  /** The keys of the two nodes at byte `offset` of the columns, if each had `taken` copies of the shape already. */
  @inline
  static keysWith(request: ScoreRequest, offset: usize, taken: v128, waste: v128): v128 {
    let score = f64x2.mul(Pair.allocationScore(request, offset, taken), f64x2.splat(request.fitWeight));
    if (request.balanced != request.end) {
      let balance = Pair.balanceScore(request, offset, taken);
      if (request.balanceChange != 0) {
        const fifty = f64x2.splat(50);
        const gain = f64x2.sub(balance, Pair.balanceScore(request, offset, f64x2.sub(taken, f64x2.splat(1))));
        balance = f64x2.add(fifty, f64x2.floor(f64x2.mul(f64x2.add(fifty, gain), f64x2.splat(0.5))));
      }
      score = f64x2.add(score, f64x2.mul(balance, f64x2.splat(request.balanceWeight)));
    }
    if (request.packing != 0) score = f64x2.add(score, packingScore(request.packing, offset, taken, waste));
    if (request.bonus != 0) score = f64x2.add(score, v128.load(request.bonus + offset));
    return f64x2.add(f64x2.mul(score, f64x2.splat(KEY_SCALE)), v128.load(request.ties + offset));
  }

  /** The keys of `node` and the one after it. */
  @inline
  static keys(request: ScoreRequest, node: usize): v128 {
    const offset = node << 3;
    const codes = i8x16.swizzle(v128.load16_splat(request.codes + node), i64x2(0, 0x0101010101010101));
    let fits = i8x16.eq(codes, i8x16.splat(0));
    for (let at = request.fit; at < request.scored; at += TERM_BYTES) {
      const short = i64x2.gt_s(v128.load64_splat(at, 16), v128.load(changetype<Term>(at).free + offset));
      fits = v128.andnot(fits, short);
    }
    const none = f64x2.splat(INFEASIBLE);
    if (!v128.any_true(fits)) return none;
    let waste = f64x2.splat(0);
    if (request.cards != 0) {
      const cards = changetype<CardRequest>(request.cards);
      const first = i64x2.extract_lane(fits, 0) != 0 ? cardCost(cards, node) : NO_FIT;
      waste = f64x2(first, i64x2.extract_lane(fits, 1) != 0 ? cardCost(cards, node + 1) : NO_FIT);
      fits = f64x2.ne(waste, f64x2.splat(NO_FIT));
    }
    return v128.bitselect(Pair.keysWith(request, offset, f64x2.splat(0), waste), none, fits);
  }
}

/** The standard deviation of the fractions in use. A resource that the node lacks is left out. */
function deviationOfMany(request: ScoreRequest, offset: usize, taken: v128): v128 {
  const zero = f64x2.splat(0);
  const one = f64x2.splat(1);
  let count = zero;
  let sum = zero;
  let least = one;
  let most = zero;
  for (let at = request.balanced; at < request.end; at += TERM_BYTES) {
    const present = f64x2.gt(v128.load(changetype<Term>(at).total + offset), zero);
    const used = v128.and(Pair.fraction(changetype<Term>(at), offset, taken), present);
    count = f64x2.add(count, v128.and(one, present));
    sum = f64x2.add(sum, used);
    least = f64x2.pmin(least, v128.bitselect(used, one, present));
    most = f64x2.pmax(most, used);
  }
  const mean = f64x2.div(sum, count);
  let squares = zero;
  for (let at = request.balanced; at < request.end; at += TERM_BYTES) {
    const present = f64x2.gt(v128.load(changetype<Term>(at).total + offset), zero);
    const gap = v128.and(f64x2.sub(Pair.fraction(changetype<Term>(at), offset, taken), mean), present);
    squares = f64x2.add(squares, f64x2.mul(gap, gap));
  }
  // kube-scheduler takes half the gap for two resources, which rounds differently.
  const halfGap = f64x2.pmax(f64x2.mul(f64x2.sub(most, least), f64x2.splat(0.5)), zero);
  return v128.bitselect(f64x2.sqrt(f64x2.div(squares, count)), halfGap, f64x2.gt(count, f64x2.splat(2)));
}

/** The key of a node that has already taken `taken` copies of the shape, which the columns do not show. */
export function keyAfter(request: ScoreRequest, node: usize, taken: i64): f64 {
  if (load<u8>(request.codes + node) != 0) return INFEASIBLE;
  for (let at = request.fit; at < request.scored; at += TERM_BYTES) {
    const term = changetype<Term>(at);
    // The copies taken did fit, so their product cannot overflow.
    if (load<i64>(term.free + (node << 3)) - term.exact * taken < term.exact) return INFEASIBLE;
  }
  const waste = request.cards != 0 ? pickCards(changetype<CardRequest>(request.cards), node, <i32>taken) : <f32>0;
  if (waste == NO_FIT) return INFEASIBLE;
  const keys = Pair.keysWith(request, (node & ~1) << 3, f64x2.splat(<f64>taken), f64x2.splat(waste));
  return node & 1 ? f64x2.extract_lane(keys, 1) : f64x2.extract_lane(keys, 0);
}

/** Writes every node's key. */
export function scoreInto(keys: usize, request: ScoreRequest, count: usize): void {
  for (let node: usize = 0; node < count; node += 2) v128.store(keys + (node << 3), Pair.keys(request, node));
}
