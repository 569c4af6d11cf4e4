import type { NodeInfo } from './nodes.js';

/**
 * What may have changed. `nodes`, `pods`, `namespaces`, `owners`, `queues`, `claims` and `topology` are shared; others
 * name one unit.
 */
export type Topic = string;

/** Collects the changes that could help a parked unit, until the next round takes them. */
export class Signals {
  /** Called on every signal, to ask for a round. */
  onRaised: () => void = () => {};
  #topics = new Set<Topic>();
  #freed = new Set<NodeInfo>();

  raise(topic: Topic): void {
    this.#topics.add(topic);
    this.onRaised();
  }

  /** Room has come free on a node. */
  freed(nodeInfo: NodeInfo): void {
    this.#freed.add(nodeInfo);
    this.onRaised();
  }

  take(): { topics: ReadonlySet<Topic>; freed: ReadonlySet<NodeInfo> } {
    const taken = { topics: this.#topics, freed: this.#freed };
    this.#topics = new Set();
    this.#freed = new Set();
    return taken;
  }
}
