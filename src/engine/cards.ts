// Writes the rows and the record that the card kernels read. assembly/cards.ts holds the same offsets.
import {
  type Card,
  type CardAsk,
  type CardRequest,
  type CardShare,
  type CardUse,
  LARGEST_AMOUNT,
  memoryOf,
  MOST_CARDS,
} from '../model/cards/card.js';
import type { Arena } from './arena.js';
import type { Engine } from './engine.js';
import type { Pointer } from './kernels.js';

const ROW_WORDS = 4;
const CARD_WORDS = 8;
const HEADER_WORDS = 10;
const ASK_WORDS = 6;

/** The kernels read four cards at a time. */
export const rowBytes = (cards: number): number => 4 * (ROW_WORDS + 4 * Math.ceil(cards / 4) * CARD_WORDS);

/** Returns a new row in which every card is idle. */
export function writeRow({ heap }: Engine, cards: readonly Card[]): Pointer {
  const row = heap.allocate(rowBytes(cards.length));
  heap.i32.set([cards.length, 1], row >> 2);
  cards.forEach(({ slots, memory, cores, numa }, index) => {
    const word = (row >> 2) + ROW_WORDS + index * CARD_WORDS;
    const near = cards.reduce((bits, other, at) => (other.numa === numa ? bits | (1 << at) : bits), 0);
    heap.i32.set([slots, memory, cores || 100, 0, memory, 0, near], word);
    heap.f32[word + 5] = 1000 / memory;
  });
  return row;
}

/** Takes part of a card, or with -1 gives it back. */
export function takeOfCard({ heap: { i32 } }: Engine, row: Pointer, index: number, use: CardUse, sign: 1 | -1): void {
  const word = (row >> 2) + ROW_WORDS + index * CARD_WORDS;
  // The version stays odd, and so is not 0 when it wraps.
  i32[(row >> 2) + 1]! += 2;
  i32[word]! -= sign * use.slots;
  i32[word + 1]! -= sign * use.memory;
  i32[word + 2]! -= sign * use.cores;
  i32[word + 3]! -= sign * use.slots;
}

const orders = new WeakMap<readonly CardAsk[], readonly CardAsk[]>();

/** The largest first, so that small ones do not take the only cards that hold them. Init containers come last. */
function inOrder(asks: readonly CardAsk[]): readonly CardAsk[] {
  const bulk = ({ count, memory, percent }: CardAsk): number => count * (memory || percent * LARGEST_AMOUNT);
  if (!orders.has(asks))
    orders.set(
      asks,
      asks.toSorted((a, b) => Number(a.isInit) - Number(b.isInit) || bulk(b) - bulk(a)),
    );
  return orders.get(asks)!;
}

export function writeCardRequest(
  arena: Arena,
  request: CardRequest,
  rows: Pointer,
  masks: Pointer,
  waste: Pointer,
  known: Pointer,
): Pointer {
  const { asks, sameNuma = false, cardPolicies = [] } = request;
  const words = [rows, masks, waste, known, arena.bytes(2 * 4 * CARD_WORDS * MOST_CARDS), asks.length];
  for (const flag of [
    asks.some(({ isInit }) => isInit),
    sameNuma,
    cardPolicies.includes('mutex'),
    cardPolicies.includes('spread'),
  ])
    words.push(Number(flag));
  for (const { count, memory, percent, cores, isInit } of inOrder(asks))
    words.push(count, memory, percent, cores, Number(isInit), 0);
  return arena.words(words);
}

/** After `pickCards`: the shares, in the order of the asks. */
export function readPicks(
  { heap }: Engine,
  record: Pointer,
  { asks }: CardRequest,
  cards: readonly Card[],
): CardShare[] {
  const shares: CardShare[] = [];
  asks.forEach((wanted, ask) => {
    const picked = heap.i32[(record >> 2) + HEADER_WORDS + inOrder(asks).indexOf(wanted) * ASK_WORDS + 5]!;
    cards.forEach((card, at) => {
      if (picked & (1 << at)) shares.push({ card: card.key, ask, memory: memoryOf(wanted, card), cores: wanted.cores });
    });
  });
  return shares;
}
