import type { Engine } from '../engine/engine.js';
import { Tally } from '../engine/tally.js';
import type { Pod, PodQuery } from '../model/types.js';
import { MultiMap } from '../util/multimap.js';
import type { Ledger, LedgerListener } from './ledger.js';
import type { Namespaces } from './namespaces.js';
import { rarestIn, SelectorIndex } from './selector-index.js';
import type { PodInfo } from './nodes.js';

interface Count {
  readonly queries: readonly PodQuery[];
  readonly withTerminating: boolean;
  readonly tally: Tally;
}

const MAX_COUNTS = 512;

/** For the queries that waiting pods ask, how many matching pods each node has. Counted once, then kept up to date. */
export class PodCounts implements LedgerListener {
  readonly #engine: Engine;
  readonly #ledger: Ledger;
  readonly #namespaces: Namespaces;
  /** Least recently used first. */
  readonly #counts = new Map<string, Count>();
  readonly #index = new SelectorIndex<Count>();
  /** Pods by the label keys that queries have used, so that a new query need not visit every pod. */
  readonly #byLabel = new Map<string, MultiMap<string, PodInfo>>();

  constructor(engine: Engine, ledger: Ledger, namespaces: Namespaces) {
    this.#engine = engine;
    this.#ledger = ledger;
    this.#namespaces = namespaces;
  }

  /** The pods that match every one of the queries. Good until the next call. */
  of(queries: readonly PodQuery[], withTerminating: boolean): Tally {
    const key = `${withTerminating}\n${queries.map((query) => query.key).join('\n')}`;
    const count = this.#counts.get(key) ?? this.#count(queries, withTerminating);
    this.#counts.delete(key);
    this.#counts.set(key, count);
    if (this.#counts.size > MAX_COUNTS) this.#drop(this.#counts.keys().next().value!);
    return count.tally;
  }

  charged(podInfo: PodInfo, sign: 1 | -1): void {
    const { pod, nodeInfo } = podInfo;
    for (const count of this.#index.candidates(pod.labels))
      if (this.#takesIn(count, pod)) count.tally.add(nodeInfo.slot, sign);
    if (this.#byLabel.size === 0) return;
    for (const [key, value] of pod.labels) this.#byLabel.get(key)?.file(value, podInfo, sign);
  }

  namespacesChanged(): void {
    for (const [key, { queries }] of this.#counts)
      if (queries.some((query) => query.namespaceSelector?.length)) this.#drop(key);
  }

  #takesIn({ queries, withTerminating }: Count, pod: Pod): boolean {
    return (withTerminating || !pod.terminating) && queries.every((query) => this.#namespaces.selects(query, pod));
  }

  #count(queries: readonly PodQuery[], withTerminating: boolean): Count {
    const count = { queries, withTerminating, tally: new Tally(this.#engine.heap) };
    const { selector } = queries[0]!;
    const anchor = rarestIn(selector, (key) => this.#podInfosBy(key));
    const byValue = anchor && this.#podInfosBy(anchor.key);
    const lists = byValue
      ? [...new Set(anchor.values)].map((value) => byValue.get(value) ?? [])
      : [this.#ledger.podInfos()];
    for (const list of lists)
      for (const { pod, nodeInfo } of list) if (this.#takesIn(count, pod)) count.tally.add(nodeInfo.slot, 1);
    this.#index.add(selector, count);
    return count;
  }

  #podInfosBy(key: string): MultiMap<string, PodInfo> {
    let byValue = this.#byLabel.get(key);
    if (byValue) return byValue;
    if (this.#byLabel.size === MAX_COUNTS) this.#byLabel.clear();
    this.#byLabel.set(key, (byValue = new MultiMap()));
    for (const podInfo of this.#ledger.podInfos()) {
      const value = podInfo.pod.labels.get(key);
      if (value !== undefined) byValue.file(value, podInfo, 1);
    }
    return byValue;
  }

  #drop(key: string): void {
    const count = this.#counts.get(key)!;
    this.#counts.delete(key);
    this.#index.delete(count);
    count.tally.free();
  }
}
