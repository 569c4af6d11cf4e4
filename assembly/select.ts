// Choosing nodes for a shape whose score depends on each node alone.
import { INFEASIBLE, ScoreRequest, KEY_SCALE } from './score-request';
import { keyAfter, Pair } from './score';

/** Puts `key` at `index` of a max-heap of f64, or wherever below that it belongs. */
export function sink(heap: usize, size: usize, index: usize, key: f64): void {
  for (let child = (index << 1) + 1; child < size; child = (index << 1) + 1) {
    if (child + 1 < size) child += <usize>(load<f64>(heap + (child << 3), 8) > load<f64>(heap + (child << 3)));
    const larger = load<f64>(heap + (child << 3));
    if (larger <= key) break;
    store<f64>(heap + (index << 3), larger);
    index = child;
  }
  store<f64>(heap + (index << 3), key);
}

/** Moves the `keep` largest keys to the front, with the smallest of them last, and returns that one. */
export function keepLargest(keys: usize, size: isize, keep: isize): f64 {
  let low: isize = 0;
  let high = size - 1;
  while (low < high) {
    const pivot = load<f64>(keys + ((<usize>((low + high) >> 1)) << 3));
    let left = low;
    let right = high;
    while (left <= right) {
      while (load<f64>(keys + ((<usize>left) << 3)) > pivot) left++;
      while (load<f64>(keys + ((<usize>right) << 3)) < pivot) right--;
      if (left > right) break;
      const held = load<f64>(keys + ((<usize>left) << 3));
      store<f64>(keys + ((<usize>left) << 3), load<f64>(keys + ((<usize>right) << 3)));
      store<f64>(keys + ((<usize>right) << 3), held);
      left++;
      right--;
    }
    if (keep - 1 <= right) high = right;
    else if (keep - 1 >= left) low = left;
    else break;
  }
  return load<f64>(keys + ((<usize>(keep - 1)) << 3));
}

/**
 * Scores every node and leaves the best `keep` keys in `list`, which has room for `2 * keep + 2`.
 * Returns how many there are. If that is `keep`, the last is the worst, and every node left out is worse still.
 */
export function rankInto(list: usize, request: ScoreRequest, count: usize, keep: usize): usize {
  let size: usize = 0;
  let floor = INFEASIBLE;
  for (let node: usize = 0; node < count; node += 2) {
    const keys = Pair.keys(request, node);
    const better = i64x2.bitmask(f64x2.gt(keys, f64x2.splat(floor)));
    if (better == 0) continue;
    if (better & 1) store<f64>(list + (size++ << 3), f64x2.extract_lane(keys, 0));
    if (better & 2) store<f64>(list + (size++ << 3), f64x2.extract_lane(keys, 1));
    if (size < keep << 1) continue;
    floor = keepLargest(list, size, keep);
    size = keep;
  }
  if (size >= keep) keepLargest(list, size, keep);
  return min(size, keep);
}

function nodeOf(key: f64, nodeByTie: usize): usize {
  return <usize>load<u32>(nodeByTie + ((<usize>((<i64>key) & (<i64>KEY_SCALE - 1))) << 2));
}

/**
 * Places up to `wanted` copies one after another, each on the best node, and writes their nodes to `out`.
 * It looks only at a list from `rankInto` and at the nodes `touched` since, and stops once a node outside both could
 * be better, which is below `floor`. `marks` is a column of i32 zeros and is left so. `heap` has room for both lists.
 */
export function placeInto(
  out: usize,
  wanted: usize,
  request: ScoreRequest,
  list: usize,
  listed: usize,
  floor: f64,
  touched: usize,
  touches: usize,
  nodeByTie: usize,
  marks: usize,
  heap: usize,
): usize {
  let size: usize = 0;
  for (let index: usize = 0; index < touches; index++) {
    const node = <usize>load<u32>(touched + (index << 2));
    if (load<i32>(marks + (node << 2)) != 0) continue;
    store<i32>(marks + (node << 2), 1);
    store<f64>(heap + (size++ << 3), keyAfter(request, node, 0));
  }
  for (let index: usize = 0; index < listed; index++) {
    const key = load<f64>(list + (index << 3));
    if (load<i32>(marks + (nodeOf(key, nodeByTie) << 2)) == 0) store<f64>(heap + (size++ << 3), key);
  }
  for (let index: usize = 0; index < touches; index++)
    store<i32>(marks + ((<usize>load<u32>(touched + (index << 2))) << 2), 0);
  for (let index = size >> 1; index-- > 0;) sink(heap, size, index, load<f64>(heap + (index << 3)));

  let placed: usize = 0;
  while (placed < wanted && size > 0 && load<f64>(heap) >= floor) {
    const node = nodeOf(load<f64>(heap), nodeByTie);
    const taken = load<i32>(marks + (node << 2)) + 1;
    store<i32>(marks + (node << 2), taken);
    store<u32>(out + (placed++ << 2), node);
    sink(heap, size, 0, keyAfter(request, node, taken));
  }
  for (let index: usize = 0; index < placed; index++)
    store<i32>(marks + ((<usize>load<u32>(out + (index << 2))) << 2), 0);
  return placed;
}
