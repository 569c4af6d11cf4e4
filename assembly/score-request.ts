// The records that the host writes for a shape. src/engine/score-request.ts holds the same offsets.
import { CardRequest, copiesOnCards } from './cards';

/** A key is `score * KEY_SCALE + tie`, so one comparison orders nodes by score and then by name. */
export const KEY_SCALE: f64 = 16777216;
export const INFEASIBLE: f64 = -1;

export const LEAST_ALLOCATED = 0;
export const MOST_ALLOCATED = 1;

export const TERM_BYTES: usize = 40;

/** One resource of a request. */
@unmanaged
export class Term {
  /** Columns: `free` is i64, which makes fit exact. The other two are f64, for scores. */
  free: usize;
  total: usize;
  used: usize;
  /** A scored term keeps an f64 here instead: what each copy already placed counts for. */
  exact: i64;
  amount: f64;
  weight: f64;
}

@unmanaged
export class ScoreRequest {
  /** u8 a node: 0 where the node passes every rule but resources. */
  codes: usize;
  /** f64 a node. */
  ties: usize;
  /** f64 a node, added to the score, or 0 for none. */
  bonus: usize;
  /** Three runs of terms, end to end: those that must fit, those that are scored, those to balance. */
  fit: usize;
  scored: usize;
  balanced: usize;
  end: usize;
  strategy: i32;
  /** i32 for each whole percent of utilization, for RequestedToCapacityRatio. */
  curve: usize;
  /** The record that the packing score reads, or 0 for none. */
  packing: usize;
  fitWeight: f64;
  balanceWeight: f64;
  /** From Kubernetes 1.36, balance is scored by how the pod changes it. */
  balanceChange: i32;
  /** What it asks of GPU cards, or 0 for nothing. */
  cards: usize;
}

/** How many more copies of the request's shape fit the node, up to `limit`. */
export function copiesThatFit(request: ScoreRequest, node: usize, limit: i64): i64 {
  if (load<u8>(request.codes + node) != 0) return 0;
  for (let at = request.fit; at < request.scored; at += TERM_BYTES) {
    const term = changetype<Term>(at);
    const free = load<i64>(term.free + (node << 3));
    if (free < term.exact) return 0;
    limit = min(limit, free / term.exact);
  }
  return request.cards == 0 ? limit : copiesOnCards(changetype<CardRequest>(request.cards), node, limit);
}
