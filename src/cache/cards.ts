import { isDeepStrictEqual } from 'node:util';
import { rowBytes, takeOfCard, writeRow } from '../engine/cards.js';
import type { Column } from '../engine/engine.js';
import type { Pointer } from '../engine/kernels.js';
import { type CardAsk, type CardSet, type CardShare, unknownCards, useOf } from '../model/cards/card.js';
import { GPU_CORE, parseKoordinatorDevice } from '../model/cards/koordinator-device.js';
import { peakOf, sharesIn } from '../model/cards/request.js';
import { countingCards } from '../model/node.js';
import { GPU } from '../model/quantity.js';
import { variantOf } from '../model/shape-variant.js';
import type { Node, Pod, Shape } from '../model/types.js';
import type { Cache } from './cache.js';
import type { LedgerListener } from './ledger.js';
import type { NodeInfo, PodInfo } from './nodes.js';
import { Store } from './store.js';

/** What is free on each GPU card, and what part of a GPU a share comes to. */
export class Cards implements LedgerListener {
  /** u32 for each node: where its row is, or 0 if it has no cards. */
  readonly rows: Column;
  readonly koordinator: Store<CardSet | null>;
  readonly #cache: Cache;
  readonly #byNode = new Map<NodeInfo, { readonly set: CardSet; readonly row: Pointer }>();
  /** The memory of the largest card, on which a share is the smallest part. */
  #largest = 0;
  #changed = false;

  /** `changed` is told of each node whose Device has changed. */
  constructor(cache: Cache, changed: (node: string) => void) {
    this.#cache = cache;
    this.rows = cache.engine.column(4);
    this.koordinator = new Store('koordinatorDevice', {
      parse: (object) => parseKoordinatorDevice(object) ?? null,
      changed: (_after, _before, name) => changed(name),
      availabilityChanged: () =>
        cache.nodeStore.items.forEach(({ name, allocatable }) => allocatable.has(GPU_CORE) && changed(name)),
    });
    cache.ledger.listeners.push(this);
  }

  /** Whether any node has cards. */
  get exist(): boolean {
    return this.#byNode.size > 0;
  }

  /** The node with the cards that Koordinator lists for it. */
  complete(node: Node): Node {
    if (node.cards) return node;
    const { items, unknown } = this.koordinator;
    const cards =
      unknown && node.allocatable.get(GPU_CORE) ? unknownCards('koordinator', unknown) : items.get(node.name);
    return cards ? { ...node, cards, allocatable: countingCards(node.allocatable, cards) } : node;
  }

  /** Call it when a node has changed, with nothing withheld. */
  setNode(nodeInfo: NodeInfo): void {
    const { engine, pods } = this.#cache;
    const [before, set] = [this.#byNode.get(nodeInfo), nodeInfo.node?.cards];
    if (isDeepStrictEqual(before?.set, set)) return;
    if (before) engine.heap.free(before.row, rowBytes(before.set.cards.length));
    const row = set ? writeRow(engine, set.cards) : 0;
    engine.heap.i32[(this.rows.at >> 2) + nodeInfo.slot] = row;
    if (set) this.#byNode.set(nodeInfo, { set, row });
    else this.#byNode.delete(nodeInfo);
    for (const podInfo of nodeInfo.podInfos) this.charged(podInfo, 1);
    this.#changed = true;
    pods.resolveAgain(nodeInfo.podInfos.flatMap(({ pod }) => (pod.shape.cards ? pod : [])));
  }

  /** Finishes a batch of changes. */
  settle(): void {
    if (!this.#changed) return;
    this.#changed = false;
    let largest = 0;
    for (const { set } of this.#byNode.values())
      for (const { memory } of set.cards) largest = Math.max(largest, memory);
    if (largest === this.#largest) return;
    this.#largest = largest;
    const { pods } = this.#cache;
    pods.resolveAgain([...pods.all()].filter(({ shape }) => shape.cards?.dialect));
  }

  charged({ pod, nodeInfo }: PodInfo, sign: 1 | -1): void {
    const known = pod.shares && this.#byNode.get(nodeInfo);
    if (!known) return;
    for (const [card, use] of useOf(pod.shape.cards!, pod.shares)) {
      const index = known.set.cards.findIndex(({ key }) => key === card);
      if (index >= 0) takeOfCard(this.#cache.engine, known.row, index, use, sign);
    }
  }

  /**
   * The pod with its GPUs counted by memory: on the cards that it has, or else as the least that it could come to.
   * A node's count of GPUs then never turns away a pod that its cards would take.
   */
  resolve(pod: Pod, planned: readonly CardShare[] | undefined, node: string | undefined): Pod {
    const request = pod.shape.cards;
    if (!request || (!request.dialect && !this.exist)) return pod;
    const set = node === undefined ? undefined : this.#cache.nodes.named(node)?.node?.cards;
    const written = set && pod.handover?.allocations[set.dialect];
    const shares = written ? sharesIn(written, set, request) : planned;
    if (set && shares?.length) return this.holding(pod, set, shares);
    const partOf = ({ memory, percent }: CardAsk): number =>
      memory ? thousandths(memory, this.#largest || memory) : 10 * percent;
    return request.dialect
      ? {
          ...pod,
          shape: counted(
            pod.shape,
            peakOf(request.asks, (ask) => ask.count * partOf(ask)),
          ),
        }
      : pod;
  }

  holding(pod: Pod, { cards }: CardSet, shares: readonly CardShare[]): Pod {
    let amount = 0;
    for (const [card, { memory }] of useOf(pod.shape.cards!, shares))
      amount += thousandths(memory, cards.find(({ key }) => key === card)?.memory ?? memory);
    return { ...pod, shares, shape: counted(pod.shape, amount) };
  }
}

/** Rounded down, so that the shares of one card never add up to more than a GPU. */
const thousandths = (memory: number, whole: number): number =>
  Math.min(1000, Math.max(1, Math.floor((1000 * memory) / whole) || 0));

function counted(shape: Shape, thousandthsOfGpus: number): Shape {
  const amount = BigInt(thousandthsOfGpus);
  if (shape.requests.get(GPU) === amount) return shape;
  return variantOf(shape, `${GPU} ${amount}`, () => ({ requests: new Map(shape.requests).set(GPU, amount) }));
}
