// Fits a pod's containers on a node's GPU cards. src/engine/cards.ts holds the same offsets.

/** A node's row is its number of cards, a version that is never 0, and from byte 16 the cards. */
const ROW_HEADER: usize = 16;
/** A card is what is free (slots, memory, cores, and minus its holders), then the fields of `Card`. */
const CARD_BYTES: usize = 32;
const ASK_BYTES: usize = 24;
const MOST_CARDS: usize = 32;
/** Of two cards that would waste as much, the fuller is taken. */
const TIGHTNESS: f32 = 0.002;

export const NO_FIT: f32 = Infinity;

@unmanaged
class Card {
  slots: i32;
  freeMemory: i32;
  cores: i32;
  idle: i32;
  total: i32;
  /** Turns memory into thousandths of the card. */
  scale: f32;
  /** A bit for each card on the same NUMA node. */
  numa: u32;
}

@unmanaged
class Ask {
  count: i32;
  /** With 0, it takes `percent` of the card. */
  amount: i32;
  percent: i32;
  cores: i32;
  isInit: i32;
  /** Written by the kernel: a bit for each card that it was given. */
  picked: u32;
}

/** Followed by the asks, those of init containers last. One thread at a time may use it. */
@unmanaged
export class CardRequest {
  /** u32 for each node: its row, or 0 if it has no cards. */
  rows: usize;
  /** u32 for each node: a bit for each card that the pod may use. */
  masks: usize;
  /** f32 for each thousandth of a card: the cost of leaving that much free. With 0, nothing costs anything. */
  waste: usize;
  /** u64 for each node: a version of its row, and what `cardCost` found for it. With 0, nothing is remembered. */
  known: usize;
  /** Room for two rows of cards. */
  scratch: usize;
  asks: usize;
  hasInit: i32;
  sameNuma: i32;
  needsIdle: i32;
  spreads: i32;
}

class Fit {
  @inline
  static memoryOf(ask: Ask, card: Card): i32 {
    return ask.amount != 0 ? ask.amount : <i32>((<u32>card.total * <u32>ask.percent) / 100);
  }

  /** What taking this much memory adds to the card's expected waste. */
  @inline
  static cost(waste: usize, card: Card, amount: i32): f32 {
    const after = <f32>(card.freeMemory - amount) * card.scale;
    if (waste == 0) return after * TIGHTNESS;
    const before = <f32>card.freeMemory * card.scale;
    return (
      load<f32>(waste + ((<usize>nearest(after)) << 2)) -
      load<f32>(waste + ((<usize>nearest(before)) << 2)) +
      after * TIGHTNESS
    );
  }

  /** The least that a card must have free. A pod that asks for no cores still cannot join a card that has none left. */
  @inline
  static least(request: CardRequest, ask: Ask): v128 {
    return i32x4(1, 0, max(1, ask.cores), ask.cores == 100 || request.needsIdle != 0 ? 0 : i32.MIN_VALUE);
  }

  @inline
  static holds(card: Card, least: v128, amount: i32): bool {
    return !v128.any_true(i32x4.gt_s(i32x4.replace_lane(least, 1, amount), v128.load(changetype<usize>(card))));
  }
}

/** `Fit` for four cards at once, a lane each. Lanes past the end of a row hold anything, and are masked. */
class Four {
  /** The two fields at byte `at` of this card and the next: the first of both, and then the second. */
  @inline
  static pairs(at: usize): v128 {
    return i32x4.shuffle(v128.load64_zero(at), v128.load64_zero(at + CARD_BYTES), 0, 4, 1, 5);
  }

  @inline
  static field(cards: usize, offset: usize): v128 {
    const low = Four.pairs(cards + (offset & ~7));
    const high = Four.pairs(cards + 2 * CARD_BYTES + (offset & ~7));
    return offset & 4 ? i32x4.shuffle(low, high, 2, 3, 6, 7) : i32x4.shuffle(low, high, 0, 1, 4, 5);
  }

  /** There is no vector division of integers, so this multiplies by 2^37 / 100. */
  @inline
  static hundredths(values: v128): v128 {
    const factor = i32x4.splat(0x51eb851f);
    const low = i64x2.extmul_low_i32x4_u(values, factor);
    const high = i64x2.extmul_high_i32x4_u(values, factor);
    return i32x4.shr_u(i32x4.shuffle(low, high, 1, 3, 5, 7), 5);
  }

  /** Adding 2^23 leaves the rounded value in the low bits. */
  @inline
  static wasteAt(waste: usize, thousandths: v128): v128 {
    const at = i32x4.shl(v128.and(f32x4.add(thousandths, f32x4.splat(8388608)), i32x4.splat(1023)), 2);
    let found = v128.load32_zero(waste + i32x4.extract_lane(at, 0));
    found = v128.load32_lane(waste + i32x4.extract_lane(at, 1), found, 1);
    found = v128.load32_lane(waste + i32x4.extract_lane(at, 2), found, 2);
    return v128.load32_lane(waste + i32x4.extract_lane(at, 3), found, 3);
  }

  @inline
  static costs(waste: usize, ask: Ask, least: v128, cards: usize, mask: u32): v128 {
    const amount =
      ask.amount != 0
        ? i32x4.splat(ask.amount)
        : Four.hundredths(i32x4.mul(Four.field(cards, offsetof<Card>('total')), i32x4.splat(ask.percent)));
    const free = Four.field(cards, offsetof<Card>('freeMemory'));
    const slots = Four.field(cards, offsetof<Card>('slots'));
    const cores = Four.field(cards, offsetof<Card>('cores'));
    const idle = Four.field(cards, offsetof<Card>('idle'));
    let lacks = i32x4.eq(v128.and(i32x4.splat(mask), i32x4(1, 2, 4, 8)), i32x4.splat(0));
    lacks = v128.or(lacks, i32x4.gt_s(amount, free));
    lacks = v128.or(lacks, i32x4.gt_s(i32x4.shuffle(least, least, 0, 0, 0, 0), slots));
    lacks = v128.or(lacks, i32x4.gt_s(i32x4.shuffle(least, least, 2, 2, 2, 2), cores));
    lacks = v128.or(lacks, i32x4.gt_s(i32x4.shuffle(least, least, 3, 3, 3, 3), idle));

    const scale = Four.field(cards, offsetof<Card>('scale'));
    const after = f32x4.mul(f32x4.convert_i32x4_s(i32x4.sub(free, amount)), scale);
    let cost = f32x4.mul(after, f32x4.splat(TIGHTNESS));
    if (waste != 0) {
      const before = f32x4.mul(f32x4.convert_i32x4_s(free), scale);
      cost = f32x4.add(f32x4.sub(Four.wasteAt(waste, after), Four.wasteAt(waste, before)), cost);
    }
    return v128.bitselect(f32x4.splat(NO_FIT), cost, lacks);
  }
}

function cardAt(cards: usize, index: u32): Card {
  return changetype<Card>(cards + <usize>index * CARD_BYTES);
}

/** The cards of `mask` that have room for the ask. */
function fitting(request: CardRequest, ask: Ask, cards: usize, mask: u32): u32 {
  const least = Fit.least(request, ask);
  let found: u32 = 0;
  for (let left = mask; left != 0; left &= left - 1) {
    const card = cardAt(cards, ctz(left));
    if (Fit.holds(card, least, Fit.memoryOf(ask, card))) found |= left & -left;
  }
  if (request.sameNuma == 0) return found;
  let together: u32 = 0;
  for (let left = found; left != 0; left &= left - 1)
    if (<i32>popcnt(found & cardAt(cards, ctz(left)).numa) >= ask.count) together |= left & -left;
  return together;
}

/** Places one copy of the pod on the cards at `work`, and returns the cost. */
function placeOne(request: CardRequest, work: usize, bytes: usize, mask: u32): f32 {
  const before = request.scratch + MOST_CARDS * CARD_BYTES;
  if (request.hasInit != 0) memory.copy(before, work, bytes);
  let total: f32 = 0;
  let taken: u32 = 0;
  for (let index: usize = 0; index < request.asks; index++) {
    const ask = changetype<Ask>(changetype<usize>(request) + offsetof<CardRequest>() + index * ASK_BYTES);
    // An init container has ended before the others start, so it may use their cards.
    const cards = ask.isInit != 0 ? before : work;
    let open = fitting(request, ask, cards, mask);
    if (<i32>popcnt(open) < ask.count) return NO_FIT;
    ask.picked = 0;
    for (let left = ask.count; left > 0; left--) {
      let best: u32 = 0;
      let bestRank = NO_FIT;
      for (let among = ask.isInit != 0 && (open & taken) != 0 ? open & taken : open; among != 0; among &= among - 1) {
        const card = cardAt(cards, ctz(among));
        // Several cards at once are taken from the emptiest, which leaves room for the most such pods.
        const rank =
          request.spreads != 0 || ask.count > 1
            ? <f32>-card.freeMemory
            : Fit.cost(request.waste, card, Fit.memoryOf(ask, card));
        if (rank >= bestRank) continue;
        best = ctz(among);
        bestRank = rank;
      }
      const card = cardAt(cards, best);
      const amount = Fit.memoryOf(ask, card);
      if (ask.isInit == 0) total += Fit.cost(request.waste, card, amount);
      const after = i32x4.sub(v128.load(changetype<usize>(card)), i32x4(1, amount, ask.cores, 1));
      const target = changetype<usize>(cardAt(work, best));
      v128.store(target, i32x4.min_s(after, v128.load(target)));
      ask.picked |= 1 << best;
      open &= ~(1 << best) & (request.sameNuma != 0 ? card.numa : u32.MAX_VALUE);
    }
    taken |= ask.picked;
  }
  return total;
}

/** Copies the node's cards to the scratch, and returns their size in bytes. */
function begin(request: CardRequest, row: usize): usize {
  const bytes = <usize>load<u32>(row) * CARD_BYTES;
  for (let at: usize = 0; at < bytes; at += 16) v128.store(request.scratch + at, v128.load(row + ROW_HEADER + at));
  return bytes;
}

/** The cost of the pod on a node that has `taken` copies of it already, or NO_FIT. Each ask is left with its cards. */
export function pickCards(request: CardRequest, node: usize, taken: i32): f32 {
  const row = <usize>load<u32>(request.rows + (node << 2));
  if (row == 0) return 0;
  const bytes = begin(request, row);
  const mask = load<u32>(request.masks + (node << 2));
  let cost: f32 = 0;
  for (let copy = 0; copy <= taken && cost != NO_FIT; copy++) cost = placeOne(request, request.scratch, bytes, mask);
  return cost;
}

/** As `pickCards` with none taken. Workers may fill one entry of `known` at once, so it is read and written whole. */
export function cardCost(request: CardRequest, node: usize): f32 {
  const row = <usize>load<u32>(request.rows + (node << 2));
  if (row == 0) return 0;
  if (request.known == 0) return costOnRow(request, node, row);
  const version = load<u32>(row, 4);
  const known = atomic.load<u64>(request.known + (node << 3));
  if (<u32>(known >> 32) == version) return reinterpret<f32>(<u32>known);
  const cost = costOnRow(request, node, row);
  atomic.store<u64>(request.known + (node << 3), ((<u64>version) << 32) | (<u64>reinterpret<u32>(cost)));
  return cost;
}

/** Most pods want one card, whose cost needs no copy of the row. */
function costOnRow(request: CardRequest, node: usize, row: usize): f32 {
  const ask = changetype<Ask>(changetype<usize>(request) + offsetof<CardRequest>());
  if (request.asks > 1 || ask.count > 1 || ask.isInit != 0 || request.spreads != 0) return pickCards(request, node, 0);
  const least = Fit.least(request, ask);
  let best = f32x4.splat(NO_FIT);
  let cards = row + ROW_HEADER;
  for (let mask = load<u32>(request.masks + (node << 2)); mask != 0; mask >>= 4, cards += 4 * CARD_BYTES)
    best = f32x4.pmin(best, Four.costs(request.waste, ask, least, cards, mask));
  best = f32x4.pmin(best, f32x4.shuffle(best, best, 2, 3, 0, 1));
  return min(f32x4.extract_lane(best, 0), f32x4.extract_lane(best, 1));
}

/** How many copies of the pod the node's cards take, up to `limit`. */
export function copiesOnCards(request: CardRequest, node: usize, limit: i64): i64 {
  const row = <usize>load<u32>(request.rows + (node << 2));
  if (row == 0) return limit;
  const bytes = begin(request, row);
  const mask = load<u32>(request.masks + (node << 2));
  let copies: i64 = 0;
  while (copies < limit && placeOne(request, request.scratch, bytes, mask) != NO_FIT) copies++;
  return copies;
}

/** Fails the nodes whose cards do not take the pod. */
export function filterCards(codes: usize, count: usize, request: CardRequest, code: u8): void {
  for (let node: usize = 0; node < count; node++)
    if (load<u8>(codes + node) == 0 && cardCost(request, node) == NO_FIT) store<u8>(codes + node, code);
}
