// Tables with one i32 for each topology domain. `column` gives a node's domain, and domain 0 is "no such label".
import { copiesThatFit, ScoreRequest } from './score-request';

/** Adds a tally of (node, count) pairs to its domains, leaving out nodes that `mask` fails, if there is a mask. */
export function project(table: usize, column: usize, entries: usize, length: usize, weight: i32, mask: usize): i32 {
  let added = 0;
  for (let index: usize = 0; index < length; index++) {
    const node = <usize>load<u32>(entries + (index << 3));
    const domain = <usize>load<u32>(column + (node << 2));
    if (domain == 0 || (mask != 0 && load<u8>(mask + node) != 0)) continue;
    const pods = load<i32>(entries + (index << 3), 4);
    store<i32>(table + (domain << 2), load<i32>(table + (domain << 2)) + pods * weight);
    added += pods;
  }
  return added;
}

/** The smallest entry among the domains that `seen` marks, or 0 if it marks none. */
export function leastIn(table: usize, seen: usize, entries: usize): i32 {
  let least = i32.MAX_VALUE;
  for (let at: usize = 0; at < entries << 2 && least != 0; at += 4)
    if (load<i32>(seen + at) != 0) least = min(least, load<i32>(table + at));
  return least == i32.MAX_VALUE ? 0 : least;
}

/** Counts the domains of the nodes that `mask` passes. `seen` is a table of zeros, in which it marks them. */
export function countDomains(seen: usize, column: usize, mask: usize, count: usize): i32 {
  let domains = 0;
  for (let node: usize = 0; node < count; node++) {
    const at = seen + ((<usize>load<u32>(column + (node << 2))) << 2);
    if (load<u8>(mask + node) != 0 || load<i32>(at) != 0) continue;
    store<i32>(at, 1);
    domains++;
  }
  return domains;
}

/** Adds to each domain how many copies of the request's shape its nodes take, at most `limit` a node. */
export function roomByDomain(table: usize, column: usize, request: ScoreRequest, count: usize, limit: i32): void {
  for (let node: usize = 0; node < count; node++) {
    const at = table + ((<usize>load<u32>(column + (node << 2))) << 2);
    store<i32>(at, <i32>min<i64>(<i64>load<i32>(at) + copiesThatFit(request, node, limit), i32.MAX_VALUE));
  }
}
