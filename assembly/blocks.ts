// Ranks nodes without visiting most of them. Nodes of like size and use share a block, whose ranges bound their scores.
import { keyAfter } from './score';
import { INFEASIBLE, KEY_SCALE, LEAST_ALLOCATED, ScoreRequest, Term, TERM_BYTES } from './score-request';
import { keepLargest, sink } from './select';

/** src/plan/blocks.ts holds the same sizes and offsets. */
const BLOCK_NODES: usize = 128;
const SUMMARY_BYTES: usize = 112;

/** A summary has the least and the most of each of six columns, and then the highest tie. */
const TOTAL: usize = 0;
const SCORED_USE: usize = 16;
const USE: usize = 32;
/** From the three columns of cpu to those of memory. */
const MEMORY: usize = 48;
const TIE: usize = 96;

@unmanaged
class Index {
  /** u32 for each node, block by block. */
  order: usize;
  nodes: usize;
  summaries: usize;
  ties: usize;
  /** Followed by the addresses of the six columns. */
  blockByTie: usize;
}

export function summariseBlock(index: Index, block: usize): void {
  const summary = index.summaries + block * SUMMARY_BYTES;
  const end = min(index.nodes, (block + 1) * BLOCK_NODES);
  for (let series: usize = 0; series < 7; series++) {
    const column = series < 6 ? load<usize>(changetype<usize>(index) + offsetof<Index>() + (series << 2)) : index.ties;
    let least: f64 = Infinity;
    let most: f64 = 0;
    for (let at = block * BLOCK_NODES; at < end; at++) {
      const value = load<f64>(column + ((<usize>load<u32>(index.order + (at << 2))) << 3));
      if (value < least) least = value;
      if (value > most) most = value;
    }
    store<f64>(summary + (series << 4), least);
    store<f64>(summary + (series << 4), most, 8);
  }
}

function allocationBound(request: ScoreRequest, term: Term, resource: usize): f64 {
  if (request.strategy == LEAST_ALLOCATED) {
    const total = load<f64>(resource + TOTAL, 8);
    return floor((max(total - load<f64>(resource + SCORED_USE) - term.amount, 0) * 100) / total);
  }
  const total = load<f64>(resource + TOTAL);
  return floor((min(load<f64>(resource + SCORED_USE, 8) + term.amount, total) * 100) / total);
}

/** The least and the most of a resource that a node of the block would have in use, as fractions. */
function fractions(resource: usize, amount: f64): v128 {
  const totals = v128.load(resource + TOTAL);
  const used = f64x2.add(v128.load(resource + USE), f64x2.splat(amount));
  return f64x2.pmin(f64x2.div(used, f64x2.shuffle(totals, totals, 1, 0)), f64x2.splat(1));
}

/** The best balance of any node of the block, or the worst. */
function balanceBound(summary: usize, cpu: f64, bytes: f64, best: bool): f64 {
  const second = fractions(summary + MEMORY, bytes);
  const gaps = f64x2.sub(fractions(summary, cpu), f64x2.shuffle(second, second, 1, 0));
  const low = f64x2.extract_lane(gaps, 0);
  const high = f64x2.extract_lane(gaps, 1);
  return floor((1 - (best ? max(0, max(low, -high)) : max(-low, high)) * 0.5) * 100);
}

/** No node of the block has a higher key. The request must score cpu and then memory, and nothing else. */
function keyBound(request: ScoreRequest, summary: usize): f64 {
  let score = 100 * (request.fitWeight + request.balanceWeight);
  if (load<f64>(summary + TOTAL) > 0 && load<f64>(summary + MEMORY + TOTAL) > 0) {
    const cpu = changetype<Term>(request.scored);
    const bytes = changetype<Term>(request.scored + TERM_BYTES);
    const sum =
      allocationBound(request, cpu, summary) * cpu.weight +
      allocationBound(request, bytes, summary + MEMORY) * bytes.weight;
    score = floor(sum / (cpu.weight + bytes.weight)) * request.fitWeight;
    if (request.balanced != request.end) {
      const first = changetype<Term>(request.balanced);
      let balance = balanceBound(summary, first.amount, changetype<Term>(request.balanced + TERM_BYTES).amount, true);
      if (request.balanceChange != 0) balance = 50 + floor((50 + balance - balanceBound(summary, 0, 0, false)) * 0.5);
      score += balance * request.balanceWeight;
    }
  }
  return score * KEY_SCALE + load<f64>(summary + TIE, 8);
}

/**
 * As `rankInto`, with room in `list` for a block more, and in `heap` for a key for each block. Returns -1 once it has
 * visited so many nodes that a whole pass would be quicker.
 */
export function rankBlocks(list: usize, request: ScoreRequest, index: Index, keep: usize, heap: usize): isize {
  let blocks = (index.nodes + BLOCK_NODES - 1) / BLOCK_NODES;
  for (let block: usize = 0; block < blocks; block++)
    store<f64>(heap + (block << 3), keyBound(request, index.summaries + block * SUMMARY_BYTES));
  for (let at = blocks >> 1; at-- > 0;) sink(heap, blocks, at, load<f64>(heap + (at << 3)));

  let size: usize = 0;
  let worst = INFEASIBLE;
  let visits = <isize>(index.nodes >> 2);
  while (blocks > 0 && load<f64>(heap) > worst) {
    const tie = <usize>((<i64>load<f64>(heap)) & (<i64>KEY_SCALE - 1));
    const start = <usize>load<u32>(index.blockByTie + (tie << 2)) * BLOCK_NODES;
    blocks--;
    sink(heap, blocks, 0, load<f64>(heap + (blocks << 3)));
    for (let at = start; at < min(index.nodes, start + BLOCK_NODES); at++) {
      const node = <usize>load<u32>(index.order + (at << 2));
      if (load<u8>(request.codes + node) != 0) continue;
      visits--;
      const key = keyAfter(request, node, 0);
      if (key > worst) store<f64>(list + (size++ << 3), key);
    }
    if (visits < 0) return -1;
    if (size < keep) continue;
    worst = keepLargest(list, size, keep);
    size = keep;
  }
  return size;
}
