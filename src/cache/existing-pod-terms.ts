import type { Engine } from '../engine/engine.js';
import { Tally } from '../engine/tally.js';
import type { Pod, PodTerm } from '../model/types.js';
import type { LedgerListener } from './ledger.js';
import type { Namespaces } from './namespaces.js';
import { SelectorIndex } from './selector-index.js';
import type { PodInfo } from './nodes.js';

export interface ExistingPodTerm {
  readonly term: PodTerm;
  /** Required affinity, required anti-affinity, or the weight of a preference. */
  readonly force: 'near' | 'apart' | number;
  /** How many pods with this term each node has. */
  readonly owners: Tally;
}

/** The affinity terms of the pods on nodes, which bear on the pods that come after them. */
export class ExistingPodTerms implements LedgerListener {
  readonly #engine: Engine;
  readonly #namespaces: Namespaces;
  readonly #terms = new Map<string, ExistingPodTerm>();
  readonly #index = new SelectorIndex<ExistingPodTerm>();

  constructor(engine: Engine, namespaces: Namespaces) {
    this.#engine = engine;
    this.#namespaces = namespaces;
  }

  selecting(pod: Pod): readonly ExistingPodTerm[] {
    const candidates = this.candidates(pod);
    return candidates.length === 0
      ? candidates
      : candidates.filter(({ term }) => this.#namespaces.selects(term.pods, pod));
  }

  /** A superset of the terms that select the pod, whatever its namespace. */
  candidates(pod: Pod): readonly ExistingPodTerm[] {
    return this.#index.candidates(pod.labels);
  }

  charged({ pod, nodeInfo }: PodInfo, sign: 1 | -1): void {
    const { near, apart, preferred } = pod.shape.podAffinity;
    for (const term of near) this.#add(term, 'near', nodeInfo.slot, sign);
    for (const term of apart) this.#add(term, 'apart', nodeInfo.slot, sign);
    for (const term of preferred) this.#add(term, term.weight, nodeInfo.slot, sign);
  }

  #add(term: PodTerm, force: ExistingPodTerm['force'], slot: number, sign: 1 | -1): void {
    const key = `${force} ${term.topologyKey} ${term.pods.key}`;
    let known = this.#terms.get(key);
    if (!known) {
      this.#terms.set(key, (known = { term, force, owners: new Tally(this.#engine.heap) }));
      this.#index.add(term.pods.selector, known);
    }
    known.owners.add(slot, sign);
    if (known.owners.length > 0) return;
    this.#terms.delete(key);
    this.#index.delete(known);
    known.owners.free();
  }
}
