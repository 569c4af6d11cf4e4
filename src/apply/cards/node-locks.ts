// HAMi's node lock, which tells its device plugin what pod it is serving.
import type { Cache } from '../../cache/cache.js';
import type { PodInfo } from '../../cache/nodes.js';
import type { Failure, Reply } from '../../kube/api.js';
import { formatLock, NODE_LOCK, type NodeLock, parseLock } from '../../model/cards/hami.js';
import { isFinished, parsePod } from '../../model/pod.js';
import { NONE, quote } from '../../model/raw.js';
import type { Pod } from '../../model/types.js';
import { MultiMap } from '../../util/multimap.js';
import { FEW_TRIES } from '../commit/calls.js';
import type { Effects } from '../effects.js';

/** After this long, any scheduler may take a device plugin for done with a pod. */
export const LOCK_EXPIRY_MS = 300_000;
const RETRY_MS = 5000;

const keyOf = ({ namespace, name }: Pick<Pod, 'namespace' | 'name'>): string => `${namespace}/${name}`;

/** Takes locks for commits, and removes those that nobody else will: an earlier leader's, and those of pods that have gone. */
export class NodeLocks {
  readonly #effects: Effects;
  readonly #cache: Cache;
  /** The node that a commit is locking for each pod, by `namespace/name`. */
  readonly #inUse = new Map<string, string>();
  /** Each lock that the watch shows. */
  readonly #seen = new Map<string, NodeLock & { readonly cancel: () => void }>();
  readonly #byHolder = new MultiMap<string, string>();
  readonly #suspects = new Set<string>();
  /** The last edit of each node's lock. Edits take turns. */
  readonly #edits = new Map<string, Promise<unknown>>();

  constructor(effects: Effects, cache: Cache) {
    this.#effects = effects;
    this.#cache = cache;
    cache.events.on('nodeLock', (node) => this.#see(node));
    cache.events.on('pod', (after, before) => this.#byHolder.size > 0 && this.#suspect(keyOf((after ?? before)!)));
  }

  take(pod: Pod, node: string): Promise<string | Failure | undefined> {
    const isOwn = (written: string): boolean => written.endsWith(`,${pod.namespace},${pod.name}`);
    const busy = (written: string): string => `node ${node} is locked (${NODE_LOCK} is ${quote(written)})`;
    const seen = this.#cache.nodeStore.items.get(node)?.lock;
    this.#inUse.set(keyOf(pod), node);
    if (seen && !isOwn(seen)) return Promise.resolve(busy(seen));
    return this.#edit(node, async (written, write) => {
      if (written && !isOwn(written)) return busy(written);
      // The value must change, so that an earlier removal that is still on its way cannot succeed.
      const lock = formatLock(pod, Math.max(this.#effects.clock.now(), (written && parseLock(written).at + 1000) || 0));
      const reply = await write(lock);
      return reply.ok ? undefined : reply;
    });
  }

  release(pod: Pod): void {
    this.#inUse.delete(keyOf(pod));
    this.#effects.loop.defer(() => this.#suspect(keyOf(pod)));
  }

  /** Call it in a leader's round. */
  review(): void {
    const { loop } = this.#effects;
    for (const node of this.#suspects) {
      const written = this.#cache.nodeStore.items.get(node)?.lock;
      if (!written || this.#isServing(node)) continue;
      loop.after(this.#clear(node, written), (failure) => {
        if (failure && failure.status !== 404) loop.later(RETRY_MS, () => void this.#suspects.add(node));
      });
    }
    this.#suspects.clear();
  }

  #see(node: string): void {
    const { loop, clock } = this.#effects;
    const before = this.#seen.get(node);
    before?.cancel();
    if (before?.holder) this.#byHolder.file(keyOf(before.holder), node, -1);
    const written = this.#cache.nodeStore.items.get(node)?.lock;
    if (!written) return void this.#seen.delete(node);
    const { at: stated, holder } = parseLock(written);
    // A time that cannot be read, or that lies ahead, counts from now.
    const at = stated <= clock.now() ? stated : clock.now();
    const cancel = loop.later(at + LOCK_EXPIRY_MS - clock.now(), () => void this.#suspects.add(node));
    this.#seen.set(node, { at, holder, cancel });
    if (holder) this.#byHolder.file(keyOf(holder), node, 1);
    this.#suspects.add(node);
  }

  #suspect(holder: string): void {
    for (const node of this.#byHolder.get(holder) ?? NONE) this.#suspects.add(node);
  }

  #hasExpired(node: string): boolean {
    return (this.#seen.get(node)?.at ?? Infinity) + LOCK_EXPIRY_MS <= this.#effects.clock.now();
  }

  /** Whether the lock is plainly in use, so that it needs no closer look. */
  #isServing(node: string): boolean {
    const { holder } = this.#seen.get(node) ?? {};
    if (holder && this.#inUse.get(keyOf(holder)) === node) return true;
    if (this.#hasExpired(node)) return false;
    const isHolder = ({ pod }: PodInfo): boolean => pod.nodeName === node && keyOf(pod) === keyOf(holder!);
    return !holder || this.#cache.nodes.named(node)?.podInfos.some(isHolder) === true;
  }

  #clear(node: string, stale: string): Promise<Failure | undefined> {
    const { api, log } = this.#effects;
    const { holder } = parseLock(stale);
    return this.#edit(node, async (written, write) => {
      if (written !== stale) return undefined;
      if (holder && !this.#hasExpired(node)) {
        const reply = await api.get({ kind: 'pod', ...holder });
        if (!reply.ok && reply.status !== 404) return reply;
        if (reply.ok && this.#mayReachPlugin(parsePod(reply.value), node)) return undefined;
      }
      if (this.#isServing(node)) return undefined;
      log.verbose(2, 'Removing a node lock that is no longer in use', { node, lock: stale });
      const reply = await write(null);
      return reply.ok ? undefined : reply;
    });
  }

  /** A bound pod may, even while it terminates. So may one that another scheduler is about to bind. */
  #mayReachPlugin(pod: Pod, node: string): boolean {
    return !isFinished(pod) && (pod.nodeName ? pod.nodeName === node : !this.#cache.profiles.has(pod.schedulerName));
  }

  /** Reads the node, and lets `act` write its lock unless the node has changed meanwhile. It is read again if so. */
  #edit<T extends string | Failure | undefined>(
    node: string,
    act: (written: string | undefined, write: (lock: string | null) => Promise<Reply<void>>) => Promise<T>,
  ): Promise<T | Failure> {
    const { api } = this.#effects;
    const target = { kind: 'node', name: node } as const;
    const attempt = async (tries: number): Promise<T | Failure> => {
      const reply = await api.get(target);
      if (!reply.ok) return reply;
      const { annotations, resourceVersion } = reply.value.metadata;
      const outcome = await act(annotations?.[NODE_LOCK], (lock) =>
        api.patch(target, { metadata: { resourceVersion, annotations: { [NODE_LOCK]: lock } } }),
      );
      return typeof outcome === 'object' && outcome.status === 409 && tries < FEW_TRIES ? attempt(tries + 1) : outcome;
    };
    const edit = Promise.resolve(this.#edits.get(node)).then(() => attempt(1));
    const last: Promise<unknown> = edit.then(() => this.#edits.get(node) === last && this.#edits.delete(node));
    this.#edits.set(node, last);
    return edit;
  }
}
