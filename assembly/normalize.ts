// Scores that depend on other nodes. Each is built up in a column of f64, then scaled over the feasible nodes.
import { INFEASIBLE, KEY_SCALE } from './score-request';

const OF_MAX = 0;
const OF_MAX_REVERSED = 1;
const SPREAD = 2;

/** Adds `table[domain] * factor + constant` to each node that has a domain. */
export function addLookup(raw: usize, count: usize, column: usize, table: usize, factor: f64, constant: f64): void {
  for (let node: usize = 0; node < count; node++) {
    const domain = <usize>load<u32>(column + (node << 2));
    if (domain == 0) continue;
    const value = <f64>load<i32>(table + (domain << 2)) * factor + constant;
    store<f64>(raw + (node << 3), load<f64>(raw + (node << 3)) + value);
  }
}

export function addWhereClear(raw: usize, count: usize, codes: usize, value: f64): void {
  for (let node: usize = 0; node < count; node++) {
    if (load<u8>(codes + node) == 0) store<f64>(raw + (node << 3), load<f64>(raw + (node << 3)) + value);
  }
}

/** Turns bytes of images into ImageLocality's weighted score, in place. */
export function scaleImages(raw: usize, count: usize, low: f64, high: f64, weight: f64): void {
  for (let at = raw; at < raw + (count << 3); at += 16) {
    const above = f64x2.sub(
      f64x2.pmin(f64x2.pmax(v128.load(at), f64x2.splat(low)), f64x2.splat(high)),
      f64x2.splat(low),
    );
    const score = f64x2.floor(f64x2.div(f64x2.mul(above, f64x2.splat(100)), f64x2.splat(high - low)));
    v128.store(at, f64x2.mul(score, f64x2.splat(weight)));
  }
}

/** Writes a mask that passes the nodes with a key. */
export function markInfeasible(mask: usize, keys: usize, count: usize): void {
  for (let node: usize = 0; node < count; node++) store<u8>(mask + node, <u8>(load<f64>(keys + (node << 3)) < 0));
}

function passing(mask: usize, node: usize): v128 {
  return i8x16.eq(i8x16.swizzle(v128.load16_splat(mask + node), i64x2(0, 0x0101010101010101)), i8x16.splat(0));
}

function rounded(raw: usize, node: usize): v128 {
  return f64x2.floor(f64x2.add(v128.load(raw + (node << 3)), f64x2.splat(0.5)));
}

/** Scales `raw` to 0-100 over the nodes that `mask` passes, and adds it to their keys. Any other mode is min to max. */
export function normalize(keys: usize, count: usize, raw: usize, mask: usize, mode: i32, weight: f64): void {
  let lows = f64x2.splat(Infinity);
  let highs = f64x2.splat(-Infinity);
  for (let node: usize = 0; node < count; node += 2) {
    const passes = passing(mask, node);
    const value = rounded(raw, node);
    lows = f64x2.pmin(lows, v128.bitselect(value, f64x2.splat(Infinity), passes));
    highs = f64x2.pmax(highs, v128.bitselect(value, f64x2.splat(-Infinity), passes));
  }
  const low = min(f64x2.extract_lane(lows, 0), f64x2.extract_lane(lows, 1));
  const high = max(f64x2.extract_lane(highs, 0), f64x2.extract_lane(highs, 1));
  const hundred = f64x2.splat(100);
  const divisor = f64x2.splat(max(mode > SPREAD ? high - low : high, 1));
  for (let node: usize = 0; node < count; node += 2) {
    const value = rounded(raw, node);
    let score: v128;
    if (mode == OF_MAX || mode == OF_MAX_REVERSED) {
      score = f64x2.floor(f64x2.div(f64x2.mul(value, hundred), divisor));
      if (mode == OF_MAX_REVERSED) score = f64x2.sub(hundred, score);
    } else if (mode == SPREAD) {
      score = f64x2.floor(f64x2.div(f64x2.mul(f64x2.sub(f64x2.splat(max(high, 1) + low), value), hundred), divisor));
    } else {
      score = f64x2.floor(f64x2.mul(f64x2.div(f64x2.sub(value, f64x2.splat(low)), divisor), hundred));
    }
    const gain = v128.and(f64x2.mul(score, f64x2.splat(weight * KEY_SCALE)), passing(mask, node));
    v128.store(keys + (node << 3), f64x2.add(v128.load(keys + (node << 3)), gain));
  }
}

/** The highest key under `below`, or INFEASIBLE. */
export function best(keys: usize, count: usize, below: f64): f64 {
  const none = f64x2.splat(INFEASIBLE);
  const ceiling = f64x2.splat(below);
  let highs = none;
  for (let at = keys; at < keys + (count << 3); at += 16) {
    const pair = v128.load(at);
    highs = f64x2.pmax(highs, v128.bitselect(pair, none, f64x2.lt(pair, ceiling)));
  }
  return max(f64x2.extract_lane(highs, 0), f64x2.extract_lane(highs, 1));
}
