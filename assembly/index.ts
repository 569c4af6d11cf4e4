// Every kernel takes pointers into one shared memory. None allocates or keeps state, so any thread may run any.
export { rankBlocks, summariseBlock } from './blocks';
export { filterCards, pickCards } from './cards';
export { countDomains, leastIn, project, roomByDomain } from './domains';
export {
  countShort,
  either,
  exclude,
  filter,
  filterFew,
  filterFit,
  histogram,
  listPassing,
  listUnused,
  merge,
} from './filter';
export { searchInto, searchScratchBytes } from './gang-fit';
export { addLookup, addWhereClear, best, markInfeasible, normalize, scaleImages } from './normalize';
export { scoreInto } from './score';
export { placeInto, rankInto } from './select';

export function heapBase(): usize {
  return __heap_base;
}

// JavaScript fills and copies shared memory with atomics, which is several times slower.
export function fill(at: usize, byte: u8, bytes: usize): void {
  memory.fill(at, byte, bytes);
}

export function copy(to: usize, from: usize, bytes: usize): void {
  memory.copy(to, from, bytes);
}
