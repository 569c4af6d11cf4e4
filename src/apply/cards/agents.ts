import type { Cache } from '../../cache/cache.js';
import type { Failure } from '../../kube/api.js';
import type { Extenders } from '../../kube/extenders/extenders.js';
import type { CardSet } from '../../model/cards/card.js';
import { NODE_LABEL } from '../../model/cards/hami.js';
import { CARD_DIALECTS } from '../../model/cards/request.js';
import { parsePod } from '../../model/pod.js';
import { NONE } from '../../model/raw.js';
import type { Pod } from '../../model/types.js';
import { MultiMap } from '../../util/multimap.js';
import { podName, podTarget } from '../commit/calls.js';
import type { NodeAgents } from '../commit/contract.js';
import type { Effects } from '../effects.js';
import { LOCK_EXPIRY_MS, NodeLocks } from './node-locks.js';

/** Hands pods over to the node agents of HAMi, Volcano and Koordinator. */
export class CardAgents implements NodeAgents {
  readonly #effects: Effects;
  readonly #cache: Cache;
  readonly #extenders: Extenders | undefined;
  readonly #locks: NodeLocks;
  /** For each Volcano node, the pod that was last sent there, until the watch shows what became of it. */
  readonly #sent = new Map<string, Pod>();
  readonly #waiters = new MultiMap<string, () => void>();
  /** Nodes whose register has gone bad, and has not been reported yet. */
  readonly #malformed = new Set<string>();

  constructor(effects: Effects, cache: Cache, extenders: Extenders | undefined) {
    this.#effects = effects;
    this.#cache = cache;
    this.#extenders = extenders;
    this.#locks = new NodeLocks(effects, cache);
    const wake = (node: string): void => this.#waiters.get(node)?.forEach((waiter) => waiter());
    cache.events.on('nodeLock', (node) => cache.nodeStore.items.get(node)?.lock ?? wake(node));
    cache.events.on('pod', (after, before) => {
      const { nodeName, uid, shape } = (after ?? before)!;
      if (shape.cards?.dialect !== 'volcano' || !nodeName) return;
      if (this.#sent.get(nodeName)?.uid === uid) this.#sent.delete(nodeName);
      if (!after || !this.#isAllocating(after)) wake(nodeName);
    });
    cache.events.on('node', (after, before) => {
      if (!after) this.#sent.delete(before!.name);
      else if (after.cards?.problem && after.cards.problem !== before?.cards?.problem) this.#malformed.add(after.name);
    });
  }

  /** Call it in a leader's round. */
  review(): void {
    const { nodes, profiles, cards } = this.#cache;
    this.#locks.review();
    for (const name of cards.koordinator.availability === 'loading' ? NONE : this.#malformed) {
      const node = nodes.named(name)?.node;
      this.#malformed.delete(name);
      if (node?.cards?.problem) this.#effects.reporter.unreadCards(node, node.cards.problem, [...profiles.keys()][0]!);
    }
  }

  annotations({ uid, shape }: Pod, node: string): Record<string, string> | undefined {
    if (!shape.cards) return undefined;
    const [set, shares] = [this.#cardsOn(node), this.#cache.pods.get(uid)?.shares];
    if (!set || !shares) return undefined;
    return CARD_DIALECTS[set.dialect].annotations(
      { node, cards: set.cards, request: shape.cards, shares },
      this.#effects.clock.now(),
    );
  }

  /** An extender that binds, such as HAMi's own, takes the lock itself. */
  needsLock(pod: Pod, node: string): boolean {
    const dialect = pod.shape.cards && this.#cardsOn(node)?.dialect;
    return (dialect === 'hami' || dialect === 'volcano') && !this.#extenders?.binds(pod);
  }

  lock(pod: Pod, node: string): Promise<string | Failure | undefined> {
    return this.#cardsOn(node)?.dialect === 'hami' ? this.#locks.take(pod, node) : this.#awaitTurn(pod, node);
  }

  unlock(pod: Pod): void {
    this.#locks.release(pod);
  }

  whenFree(nodes: readonly string[], mostMs: number): Promise<void> {
    return new Promise((resolve) => {
      const end = (): void => {
        cancel();
        for (const node of nodes) this.#waiters.file(node, end, -1);
        resolve();
      };
      // A node that the watch shows free was found locked a moment ago, so the watch may show neither change.
      const isSeenBusy = (node: string): boolean =>
        (this.#cache.nodeStore.items.get(node)?.lock ?? this.#allocatingOn(node)) !== undefined;
      const cancel = this.#effects.clock.after(nodes.every(isSeenBusy) ? mostMs : mostMs / 10, end);
      for (const node of nodes) this.#waiters.file(node, end, 1);
    });
  }

  /** HAMi's monitor finds pods by a label, which a bind cannot set. */
  bound(pod: Pod, node: string): void {
    if (this.needsLock(pod, node) && this.#cardsOn(node)!.dialect === 'hami')
      this.#effects.reporter.label(pod, NODE_LABEL, node);
  }

  #cardsOn(node: string): CardSet | undefined {
    return this.#cache.nodes.named(node)?.node?.cards;
  }

  #isAllocating(pod: Pod): boolean {
    const { pods, clock } = this.#cache;
    return (
      pod.handover?.phase === 'allocating' &&
      pod.phase === 'Pending' &&
      clock.now() < pods.startOf(pod) + LOCK_EXPIRY_MS
    );
  }

  #allocatingOn(node: string): Pod | undefined {
    return this.#cache.nodes.named(node)?.podInfos.find(({ pod }) => this.#isAllocating(pod))?.pod;
  }

  /** Volcano's plugin has no lock, and may swap the cards of two pods that wait for it together. */
  async #awaitTurn(pod: Pod, node: string): Promise<string | Failure | undefined> {
    let other = this.#allocatingOn(node);
    const last = this.#sent.get(node);
    if (!other && last && last.uid !== pod.uid) {
      const reply = await this.#effects.api.get(podTarget(last));
      if (!reply.ok && reply.status !== 404) return reply;
      const read = reply.ok ? parsePod(reply.value) : undefined;
      if (read?.nodeName === node && this.#isAllocating(read)) other = read;
    }
    if (other) return `the device plugin of node ${node} has not finished with pod ${podName(other)}`;
    this.#sent.set(node, pod);
    return undefined;
  }
}
