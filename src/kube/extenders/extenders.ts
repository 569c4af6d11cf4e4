import type { Pod } from '../../model/types.js';
import type { Reply } from '../api.js';

export interface Advice {
  /** The nodes that every extender accepts, with what the extenders add to each one's score. */
  readonly scores: ReadonlyMap<string, number>;
  /** The reason given for a node that was turned away, if there was one. */
  readonly refusals: ReadonlyMap<string, string>;
}

/** kube-scheduler's HTTP extenders, taken together. */
export interface Extenders {
  manages(pod: Pod): boolean;
  consult(pod: Pod, nodes: readonly string[]): Promise<Reply<Advice>>;
  binds(pod: Pod): boolean;
  /** Undefined if no extender binds this pod. */
  bind(pod: Pod, node: string): Promise<Reply<void>> | undefined;
}
