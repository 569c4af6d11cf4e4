import type { Cache } from '../../cache/cache.js';
import type { NodeInfo } from '../../cache/nodes.js';
import type { Placement } from '../../cache/transaction.js';
import type { Arena } from '../../engine/arena.js';
import { readPicks, writeCardRequest } from '../../engine/cards.js';
import type { Pointer } from '../../engine/kernels.js';
import type { CardRequest, CardSet } from '../../model/cards/card.js';
import { usableCards } from '../../model/cards/request.js';
import { NONE } from '../../model/raw.js';
import { variantOf } from '../../model/shape-variant.js';
import type { Pod, Shape } from '../../model/types.js';
import { CODE } from './codes.js';
import { NodeCache } from './node-cache.js';
import type { Packing } from './packing.js';
import type { Plugin, PreFilterState } from './plugin.js';

/** Fits pods on GPU cards. The fused kernel does the work, so that sharers take the same fast path as other pods. */
export class CardPlugin implements Plugin {
  readonly #cache: Cache;
  readonly #packing: Packing;
  readonly #masks: NodeCache<Pointer>;

  constructor(cache: Cache, packing: Packing) {
    this.#cache = cache;
    this.#packing = packing;
    this.#masks = new NodeCache(cache);
  }

  applies({ shape }: Pod): boolean {
    return shape.cards !== undefined && this.#cache.cards.exist;
  }

  /** A pod that must keep off its peers' cards has to be placed by itself. */
  preFilter(pod: Pod): PreFilterState | undefined {
    return pod.shape.cards?.apartFromGang && pod.membership
      ? { exclude: (codes, arena) => this.filter(codes, arena, pod) }
      : undefined;
  }

  /** The record for the kernels, or 0 if the pod needs no cards. */
  record(arena: Arena, pod: Pod): Pointer {
    return this.applies(pod) ? this.#record(arena, pod, this.#packing.cardCostsFor(pod)) : 0;
  }

  filter(codes: Pointer, arena: Arena, pod: Pod): void {
    const { engine } = this.#cache;
    if (this.applies(pod)) engine.kernels.filterCards(codes, engine.count, this.record(arena, pod), CODE.cards);
  }

  fits(pod: Pod, { slot, node }: NodeInfo): boolean {
    const { engine } = this.#cache;
    return (
      !node?.cards ||
      !pod.shape.cards ||
      engine.withArena((arena) => engine.kernels.pickCards(this.#record(arena, pod), slot, 0) < Infinity)
    );
  }

  /** The pod with the cards that cost least on this node. */
  allot(pod: Pod, { slot, node }: NodeInfo): Pod | undefined {
    const { engine, cards } = this.#cache;
    return engine.withArena((arena) => {
      const record = this.#record(arena, pod);
      if (engine.kernels.pickCards(record, slot, 0) === Infinity) return undefined;
      return cards.holding(pod, node!.cards!, readPicks(engine, record, pod.shape.cards!, node!.cards!.cards));
    });
  }

  #record(arena: Arena, pod: Pod, known: Pointer = 0): Pointer {
    const [masks, waste] = [this.#masksFor(arena, pod), this.#packing.wasteFor(pod)];
    return writeCardRequest(arena, pod.shape.cards!, this.#cache.cards.rows.at, masks, waste, known);
  }

  #masksFor(arena: Arena, pod: Pod): Pointer {
    const { engine, nodes, gangs, ledger } = this.#cache;
    const request = pod.shape.cards!;
    const shared = this.#masks.get(request.key, (own) => {
      const masks = own.table(engine.count);
      for (const { node, slot } of nodes.ordered)
        if (node?.cards) engine.heap.i32[(masks >> 2) + slot] = usableCards(node.cards, request);
      return masks;
    });
    if (!request.apartFromGang) return shared;
    const masks = arena.table(engine.count);
    engine.kernels.copy(masks, shared, 4 * engine.count);
    for (const { uid } of gangs.of(pod)?.members() ?? NONE) {
      const peer = ledger.podInfo(uid);
      peer?.nodeInfo.node?.cards?.cards.forEach(({ key }, at) => {
        if (peer.pod.shares?.some(({ card }) => card === key))
          engine.heap.i32[(masks >> 2) + peer.nodeInfo.slot]! &= ~(1 << at);
      });
    }
    return masks;
  }
}

/** The members, with those that ask for an amount of memory kept off the smallest card that one was given, and its like. */
export function onLargerCards(members: readonly Pod[], placements: readonly Placement[]): Pod[] | undefined {
  const asksAmount = ({ shape }: Pod): boolean => shape.cards?.asks.some(({ memory }) => memory > 0) ?? false;
  let smallest = Infinity;
  for (const { pod, nodeInfo, allotted } of placements)
    for (const { key, memory } of asksAmount(pod) ? nodeInfo.node!.cards!.cards : NONE)
      if (allotted!.shares!.some(({ card }) => card === key)) smallest = Math.min(smallest, memory);
  if (smallest === Infinity) return undefined;
  const key = `above ${smallest}`;
  const narrowed = ({ cards }: Shape): Partial<Shape> => ({
    cards: { ...cards!, largerThan: smallest, key: cards!.key + key },
  });
  return members.map((pod) =>
    asksAmount(pod) ? { ...pod, shape: variantOf(pod.shape, key, () => narrowed(pod.shape)) } : pod,
  );
}

/** Why none of a node's cards could serve the request, however empty they were. 0 if some could. */
export function cardCode(set: CardSet | undefined, request: CardRequest): number {
  if (!set) return request.dialect ? CODE.noCard : 0;
  if (usableCards(set, request) !== 0) return 0;
  return set.problem ? CODE.cardsUnread : set.cards.some(({ mode }) => mode === 'mig') ? CODE.cardsMig : CODE.noCard;
}
