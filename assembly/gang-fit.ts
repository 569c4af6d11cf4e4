// A bounded search for a packing of mixed shapes. It goes node by node, trying each way to fill one that leaves no
// room for another member, and drops a branch when the later nodes cannot take the rest or have failed to before.

const FOUND = 1;
const IMPOSSIBLE = 0;
const CUT_SHORT = -1;
const MEMO_SLOTS: usize = 16384;

/** src/engine/search.ts holds the same offsets. */
@unmanaged
class Problem {
  shapes: usize;
  resources: usize;
  /** For each resource, its column of i64. */
  frees: usize;
  /** For each shape: its filter code column, how many are wanted, and how many may share a node. */
  codes: usize;
  wanted: usize;
  limits: usize;
  /** i64 for each shape and resource. */
  amounts: usize;
}

@unmanaged
class Search {
  problem: Problem;
  nodes: usize;
  /** i32 for each node and shape: the answer so far. */
  counts: usize;
  /** i32 for each shape: members still to place. */
  remaining: usize;
  /** i64 for each resource: what the node being filled has left. */
  left: usize;
  /** Sums over each node and those after it: i32 copies of each shape that fit, and f64 of each free resource. */
  takeFrom: usize;
  offerFrom: usize;
  memo: usize;
}

function word(array: usize, index: usize): i32 {
  return load<i32>(array + (index << 2));
}

function amount(problem: Problem, shape: usize, resource: usize): i64 {
  return load<i64>(problem.amounts + ((shape * problem.resources + resource) << 3));
}

function openNode(search: Search, index: usize): void {
  const problem = search.problem;
  const node = <usize>word(search.nodes, index);
  for (let resource: usize = 0; resource < problem.resources; resource++) {
    let left = load<i64>(<usize>word(problem.frees, resource) + (node << 3));
    for (let shape: usize = 0; shape < problem.shapes; shape++) {
      left -= amount(problem, shape, resource) * word(search.counts, index * problem.shapes + shape);
    }
    store<i64>(search.left + (resource << 3), left);
  }
}

/** How many more of the shape the open node takes. */
function room(search: Search, index: usize, shape: usize): i32 {
  const problem = search.problem;
  if (load<u8>(<usize>word(problem.codes, shape) + <usize>word(search.nodes, index)) != 0) return 0;
  const allowed = word(problem.limits, shape) - word(search.counts, index * problem.shapes + shape);
  let copies = <i64>min(allowed, word(search.remaining, shape));
  for (let resource: usize = 0; resource < problem.resources && copies > 0; resource++) {
    const each = amount(problem, shape, resource);
    if (each > 0) copies = min(copies, max<i64>(load<i64>(search.left + (resource << 3)), 0) / each);
  }
  return <i32>copies;
}

function take(search: Search, index: usize, shape: usize, copies: i32): void {
  const problem = search.problem;
  const at = search.counts + ((index * problem.shapes + shape) << 2);
  store<i32>(at, load<i32>(at) + copies);
  store<i32>(search.remaining + (shape << 2), word(search.remaining, shape) - copies);
  for (let resource: usize = 0; resource < problem.resources; resource++) {
    const left = search.left + (resource << 3);
    store<i64>(left, load<i64>(left) - amount(problem, shape, resource) * copies);
  }
}

function fillFrom(search: Search, index: usize, first: usize): void {
  for (let shape = first; shape < search.problem.shapes; shape++)
    take(search, index, shape, room(search, index, shape));
}

/** Moves the open node to its next filling. False once there is none, and the node is empty. */
function nextFilling(search: Search, index: usize): bool {
  const shapes = search.problem.shapes;
  take(search, index, shapes - 1, -word(search.counts, (index + 1) * shapes - 1));
  for (let shape = shapes - 1; shape-- > 0;) {
    if (word(search.counts, index * shapes + shape) == 0) continue;
    take(search, index, shape, -1);
    fillFrom(search, index, shape + 1);
    return true;
  }
  return false;
}

function isFull(search: Search, index: usize): bool {
  for (let shape: usize = 0; shape < search.problem.shapes; shape++) if (room(search, index, shape) > 0) return false;
  return true;
}

function isDone(search: Search): bool {
  for (let shape: usize = 0; shape < search.problem.shapes; shape++)
    if (word(search.remaining, shape) > 0) return false;
  return true;
}

function sumFromEachNode(search: Search, count: usize): void {
  const shapes = search.problem.shapes;
  const resources = search.problem.resources;
  for (let index = count; index-- > 0;) {
    openNode(search, index);
    let useful = false;
    for (let shape: usize = 0; shape < shapes; shape++) {
      const copies = room(search, index, shape);
      useful = useful || copies > 0;
      const total = min(word(search.takeFrom, (index + 1) * shapes + shape) + copies, word(search.remaining, shape));
      store<i32>(search.takeFrom + ((index * shapes + shape) << 2), total);
    }
    for (let resource: usize = 0; resource < resources; resource++) {
      const at = search.offerFrom + ((index * resources + resource) << 3);
      const offer = useful ? <f64>max<i64>(load<i64>(search.left + (resource << 3)), 0) : 0;
      store<f64>(at, load<f64>(at + (resources << 3)) + offer);
    }
  }
}

function mayFitFrom(search: Search, index: usize): bool {
  const problem = search.problem;
  for (let shape: usize = 0; shape < problem.shapes; shape++) {
    if (word(search.takeFrom, index * problem.shapes + shape) < word(search.remaining, shape)) return false;
  }
  for (let resource: usize = 0; resource < problem.resources; resource++) {
    let demand: f64 = 0;
    for (let shape: usize = 0; shape < problem.shapes; shape++) {
      demand += <f64>amount(problem, shape, resource) * <f64>word(search.remaining, shape);
    }
    // The slack covers rounding in the sums, so that this bound never drops a branch that fits.
    if (demand > load<f64>(search.offerFrom + ((index * problem.resources + resource) << 3)) * (1 + 1e-10))
      return false;
  }
  return true;
}

/** The memo slot of the members that remain: their hash, then the first node from which they are known not to fit. */
function memoSlot(search: Search): usize {
  let hash: u64 = 0x9e3779b97f4a7c15;
  for (let shape: usize = 0; shape < search.problem.shapes; shape++) {
    hash = (hash ^ (<u64>word(search.remaining, shape))) * 0xff51afd7ed558ccd;
    hash ^= hash >> 32;
  }
  const slot = search.memo + (((<usize>hash) & (MEMO_SLOTS - 1)) << 4);
  if (load<u64>(slot) != hash) {
    store<u64>(slot, hash);
    store<u32>(slot, u32.MAX_VALUE, 8);
  }
  return slot + 8;
}

function aligned(bytes: usize): usize {
  return (bytes + 7) & ~7;
}

export function searchScratchBytes(problem: Problem, count: usize): usize {
  const perNode = (problem.shapes << 2) + (problem.resources << 3);
  return aligned(offsetof<Search>()) + (MEMO_SLOTS << 4) + (count + 2) * perNode;
}

/** Writes to `counts` how many of each shape go on each of the listed nodes. Gives up after `steps` fillings. */
export function searchInto(
  counts: usize,
  problem: Problem,
  nodes: usize,
  count: usize,
  scratch: usize,
  steps: i32,
): i32 {
  memory.fill(scratch, 0, searchScratchBytes(problem, count));
  memory.fill(counts, 0, (count * problem.shapes) << 2);
  const search = changetype<Search>(scratch);
  search.problem = problem;
  search.nodes = nodes;
  search.counts = counts;
  search.memo = scratch + aligned(offsetof<Search>());
  search.left = search.memo + (MEMO_SLOTS << 4);
  search.offerFrom = search.left + (problem.resources << 3);
  search.takeFrom = search.offerFrom + (((count + 1) * problem.resources) << 3);
  search.remaining = search.takeFrom + (((count + 1) * problem.shapes) << 2);
  memory.copy(search.remaining, problem.wanted, problem.shapes << 2);
  sumFromEachNode(search, count);

  let index: usize = 0;
  while (!isDone(search)) {
    if (mayFitFrom(search, index) && <usize>load<u32>(memoSlot(search)) > index) {
      if (--steps < 0) return CUT_SHORT;
      openNode(search, index);
      fillFrom(search, index++, 0);
      continue;
    }
    for (let moved = false; !moved;) {
      if (index == 0) return IMPOSSIBLE;
      openNode(search, --index);
      while (!moved && nextFilling(search, index)) {
        if (--steps < 0) return CUT_SHORT;
        moved = isFull(search, index);
      }
      if (!moved) store<u32>(memoSlot(search), index);
    }
    index++;
  }
  return FOUND;
}
