// Filter codes are one byte a node: 0 passes, and anything else is the first filter that the node failed.
// The host pads every column to a multiple of 16 nodes, so there are no tail loops.
import { ScoreRequest, Term, TERM_BYTES } from './score-request';

class Quad {
  /** The codes that `filter` gives the four nodes whose entries start at `at`, in 32 bits each. */
  @inline
  static codes(at: usize, table: usize, least: v128, span: v128, failCodes: v128, missingCodes: v128): v128 {
    let values = v128.load32_zero(table + (load<usize>(at) << 2));
    values = v128.load32_lane(table + (load<usize>(at, 4) << 2), values, 1);
    values = v128.load32_lane(table + (load<usize>(at, 8) << 2), values, 2);
    values = v128.load32_lane(table + (load<usize>(at, 12) << 2), values, 3);
    const outside = i32x4.gt_u(i32x4.sub(values, least), span);
    return v128.bitselect(missingCodes, v128.and(failCodes, outside), i32x4.eq(v128.load(at), i32x4.splat(0)));
  }
}

/**
 * Fails each node whose entry in `table` is outside `least..most`. `column` gives a node's entry: a label's value,
 * a topology domain or a set of taints. Entry 0 stands for "none" and gets `missingCode`, which may be 0.
 */
export function filter(
  codes: usize,
  count: usize,
  column: usize,
  table: usize,
  least: i32,
  most: i32,
  code: u8,
  missingCode: u8,
): void {
  const floor = i32x4.splat(least);
  const span = i32x4.splat(most - least);
  const failCodes = i32x4.splat(code);
  const missingCodes = i32x4.splat(missingCode);
  for (let node: usize = 0; node < count; node += 16) {
    const at = column + (node << 2);
    const found = i8x16.narrow_i16x8_u(
      i16x8.narrow_i32x4_u(
        Quad.codes(at, table, floor, span, failCodes, missingCodes),
        Quad.codes(at + 16, table, floor, span, failCodes, missingCodes),
      ),
      i16x8.narrow_i32x4_u(
        Quad.codes(at + 32, table, floor, span, failCodes, missingCodes),
        Quad.codes(at + 48, table, floor, span, failCodes, missingCodes),
      ),
    );
    const earlier = v128.load(codes + node);
    v128.store(codes + node, v128.bitselect(found, earlier, i8x16.eq(earlier, i8x16.splat(0))));
  }
}

/** Fails the nodes of a tally, which is a list of (node, count) pairs. */
export function exclude(codes: usize, entries: usize, length: usize, code: u8): void {
  for (let index: usize = 0; index < length; index++) {
    const at = codes + <usize>load<u32>(entries + (index << 3));
    if (load<u8>(at) == 0) store<u8>(at, code);
  }
}

/** Fails with `code` the nodes that `other` fails. */
export function merge(codes: usize, other: usize, count: usize, code: u8): void {
  const zero = i8x16.splat(0);
  const failCodes = i8x16.splat(code);
  for (let at: usize = 0; at < count; at += 16) {
    const earlier = v128.load(codes + at);
    const fails = v128.andnot(i8x16.eq(earlier, zero), i8x16.eq(v128.load(other + at), zero));
    v128.store(codes + at, v128.bitselect(failCodes, earlier, fails));
  }
}

/** Passes the nodes that `other` passes. */
export function either(codes: usize, other: usize, count: usize): void {
  for (let at: usize = 0; at < count; at += 16) {
    v128.store(codes + at, i8x16.min_u(v128.load(codes + at), v128.load(other + at)));
  }
}

/** Counts the passing nodes that have less than `amount` free. */
export function countShort(codes: usize, count: usize, free: usize, amount: i64): u32 {
  let short: u32 = 0;
  for (let node: usize = 0; node < count; node++) {
    short += (<u32>(load<u8>(codes + node) == 0)) & (<u32>(load<i64>(free + (node << 3)) < amount));
  }
  return short;
}

/** Fails the nodes that lack room for the request's shape. */
export function filterFit(codes: usize, count: usize, request: ScoreRequest, code: u8): void {
  for (let at = request.fit; at < request.scored; at += TERM_BYTES) {
    const term = changetype<Term>(at);
    const free = term.free;
    const wanted = i64x2.splat(term.exact);
    for (let node: usize = 0; node < count; node += 2) {
      const short = i64x2.bitmask(i64x2.gt_s(wanted, v128.load(free + (node << 3))));
      if (short & 1 && load<u8>(codes + node) == 0) store<u8>(codes + node, code);
      if (short & 2 && load<u8>(codes + node, 1) == 0) store<u8>(codes + node, code, 1);
    }
  }
}

/** Counts the nodes with each filter code, into 256 u32. */
export function histogram(out: usize, codes: usize, count: usize): void {
  memory.fill(out, 0, 1024);
  for (let node: usize = 0; node < count; node++) {
    const at = out + ((<usize>load<u8>(codes + node)) << 2);
    store<u32>(at, load<u32>(at) + 1);
  }
}

/** Lists the nodes that `mask` passes, by name, and returns how many. */
export function listPassing(out: usize, mask: usize, nodeByTie: usize, nodes: usize): usize {
  let length: usize = 0;
  for (let tie = nodes; tie-- > 0;) {
    const node = <usize>load<u32>(nodeByTie + (tie << 2));
    store<u32>(out + (length << 2), node);
    length += <usize>(load<u8>(mask + node) == 0);
  }
  return length;
}

/** Lists up to `most` nodes that have more in the column `total` than in `used`, and returns how many. */
export function listUnused(out: usize, most: usize, total: usize, used: usize, count: usize): usize {
  let length: usize = 0;
  for (let node: usize = 0; node < count && length < most; node += 2) {
    const spare = i64x2.bitmask(f64x2.gt(v128.load(total + (node << 3)), v128.load(used + (node << 3))));
    if (spare & 1) store<u32>(out + (length++ << 2), node);
    if (spare & 2 && length < most) store<u32>(out + (length++ << 2), node + 1);
  }
  return length;
}

/** As `filter`, for a table of 16 entries at most. A lookup then fits in one instruction. */
export function filterFew(codes: usize, count: usize, column: usize, codeByEntry: usize): void {
  const table = v128.load(codeByEntry);
  for (let node: usize = 0; node < count; node += 16) {
    const at = column + (node << 2);
    const entries = i8x16.narrow_i16x8_u(
      i16x8.narrow_i32x4_u(v128.load(at), v128.load(at, 16)),
      i16x8.narrow_i32x4_u(v128.load(at, 32), v128.load(at, 48)),
    );
    const earlier = v128.load(codes + node);
    v128.store(codes + node, v128.bitselect(i8x16.swizzle(table, entries), earlier, i8x16.eq(earlier, i8x16.splat(0))));
  }
}
