// InterPodAffinity, counted afresh for each pod.
import type { Node, Pod } from '../../src/model/types.js';
import { type Filter, highest, lowest, type Scorer, selects, type State } from './state.js';

/** A number for each domain of each topology key. */
class Domains {
  readonly byKey = new Map<string, Map<string, number>>();

  add(node: Node, key: string, amount = 1): void {
    const domain = node.labels.get(key);
    if (domain === undefined) return;
    const amounts = this.byKey.get(key) ?? new Map<string, number>();
    this.byKey.set(key, amounts.set(domain, (amounts.get(domain) ?? 0) + amount));
  }

  at(node: Node, key: string): number {
    const domain = node.labels.get(key);
    return domain === undefined ? 0 : (this.byKey.get(key)?.get(domain) ?? 0);
  }

  total(node: Node): number {
    let total = 0;
    for (const key of this.byKey.keys()) total += this.at(node, key);
    return total;
  }
}

export function podAffinity(state: State, pod: Pod): Filter {
  const { near, apart } = pod.shape.podAffinity;
  const isFriend = (other: Pod): boolean => near.every(({ pods }) => selects(state, pods, other));
  const [friends, shunned, shunning] = [new Domains(), new Domains(), new Domains()];
  for (const { node, pods } of state.hosts) {
    for (const other of pods) {
      if (isFriend(other)) for (const term of near) friends.add(node, term.topologyKey);
      for (const term of apart) if (selects(state, term.pods, other)) shunned.add(node, term.topologyKey);
      for (const term of other.shape.podAffinity.apart)
        if (selects(state, term.pods, pod)) shunning.add(node, term.topologyKey);
    }
  }
  const goesFirst = friends.byKey.size === 0 && isFriend(pod);
  return ({ node }) => {
    if (!near.every(({ topologyKey: key }) => node.labels.has(key) && (goesFirst || friends.at(node, key) > 0)))
      return ["node(s) didn't match pod affinity rules"];
    if (shunned.total(node) > 0) return ["node(s) didn't match pod anti-affinity rules"];
    return shunning.total(node) > 0 ? ["node(s) didn't satisfy existing pods anti-affinity rules"] : undefined;
  };
}

export const podAffinityScore: Scorer = (state, pod, feasible) => {
  const { hardPodAffinityWeight, ignorePreferredTermsOfExistingPods } = state.profile;
  const { preferred } = pod.shape.podAffinity;
  if (ignorePreferredTermsOfExistingPods && preferred.length === 0) return undefined;
  const domains = new Domains();
  for (const { node, pods } of state.hosts) {
    for (const other of pods) {
      for (const term of preferred)
        if (selects(state, term.pods, other)) domains.add(node, term.topologyKey, term.weight);
      for (const term of other.shape.podAffinity.preferred)
        if (selects(state, term.pods, pod)) domains.add(node, term.topologyKey, term.weight);
      for (const term of other.shape.podAffinity.near)
        if (selects(state, term.pods, pod)) domains.add(node, term.topologyKey, hardPodAffinityWeight);
    }
  }
  if (domains.byKey.size === 0) return undefined;
  const raw = feasible.map(({ node }) => domains.total(node));
  const [least, most] = [lowest(raw), highest(raw)];
  return raw.map((value) => (most === least ? 0 : Math.floor(100 * ((value - least) / (most - least)))));
};
