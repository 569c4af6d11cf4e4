// kube-scheduler's default plugins in plain TypeScript, one pod at a time. It shares only types with the planner.
import { NEWEST_FEATURES } from '../../src/model/features.js';
import type { Filter as FilterName, Profile, Scorer as ScorerName } from '../../src/model/settings.js';
import type { Node, Pod } from '../../src/model/types.js';
import {
  cordons,
  imageScore,
  namedNodes,
  nodeAffinity,
  nodeAffinityScore,
  ports,
  taints,
  taintScore,
} from './node-rules.js';
import { podAffinity, podAffinityScore } from './pod-affinity.js';
import { balanceScore, fit, fitScore } from './resources.js';
import { spread, spreadScore } from './spread.js';
import { type Filter, highest, type Host, type Scorer, type State } from './state.js';

/** In running order: a node reports only the first that it fails. */
const FILTERS: readonly [FilterName, (state: State, pod: Pod) => Filter][] = [
  ['NodeAffinity', namedNodes],
  ['NodeUnschedulable', cordons],
  ['TaintToleration', taints],
  ['NodeAffinity', nodeAffinity],
  ['NodePorts', ports],
  ['NodeResourcesFit', fit],
  ['PodTopologySpread', spread],
  ['InterPodAffinity', podAffinity],
];

const SCORERS: Readonly<Record<ScorerName, Scorer>> = {
  TaintToleration: taintScore,
  NodeAffinity: nodeAffinityScore,
  PodTopologySpread: spreadScore,
  InterPodAffinity: podAffinityScore,
  NodeResourcesFit: fitScore,
  NodeResourcesBalancedAllocation: balanceScore,
  ImageLocality: imageScore,
};

export type Choice = { readonly node: string } | { readonly message: string };

export class Oracle {
  readonly #state: State;
  readonly #hosts: Map<string, Host>;

  constructor(
    profile: Profile,
    nodes: readonly Node[],
    rest: Partial<Pick<State, 'namespaces' | 'services' | 'features'>> = {},
  ) {
    const hosts = nodes
      .toSorted((a, b) => (a.name < b.name ? -1 : 1))
      .map((node): Host => ({ node, pods: [], used: new Map(), scoredUse: { cpu: 0n, memory: 0n } }));
    this.#state = { profile, hosts, namespaces: new Map(), services: [], features: NEWEST_FEATURES, ...rest };
    this.#hosts = new Map(hosts.map((host) => [host.node.name, host]));
  }

  /** A pod on a node that does not exist counts for nothing. */
  add(pod: Pod, node: string): void {
    const host = this.#hosts.get(node);
    if (!host) return;
    host.pods.push(pod);
    charge(host, pod, 1n);
  }

  remove(pod: Pod, node: string): void {
    const host = this.#hosts.get(node);
    if (!host) return;
    host.pods.splice(host.pods.indexOf(pod), 1);
    charge(host, pod, -1n);
  }

  /** Why the pod may not go on this node. Empty if it may. */
  objections(pod: Pod, node: string): readonly string[] {
    const host = this.#hosts.get(node);
    return host ? firstFailure(this.#filtersFor(pod), host) : ['no such node'];
  }

  /** The best node, with ties going to the first by name, or kube-scheduler's message if there is none. */
  choose(pod: Pod): Choice {
    const { hosts, profile } = this.#state;
    if (hosts.length === 0) return { message: 'no nodes available to schedule pods' };
    const filters = this.#filtersFor(pod);
    const reasons = new Map<string, number>();
    const feasible = hosts.filter((host) => {
      const failed = firstFailure(filters, host);
      for (const reason of failed) reasons.set(reason, (reasons.get(reason) ?? 0) + 1);
      return failed.length === 0;
    });
    if (feasible.length === 0) {
      const entries = [...reasons].map(([reason, count]) => `${count} ${reason}`).sort();
      return { message: `0/${hosts.length} nodes are available: ${entries.join(', ')}.` };
    }

    const totals = feasible.map(() => 0);
    for (const [name, scorer] of Object.entries(SCORERS)) {
      const weight = profile.weights[name as ScorerName];
      scorer(this.#state, pod, feasible)?.forEach((score, index) => (totals[index]! += weight * score));
    }
    return { node: feasible[totals.indexOf(highest(totals))]!.node.name };
  }

  /** Places each pod in turn, and keeps them only if all have a node. The last choice says why not. */
  place(pods: readonly Pod[]): Choice[] {
    const nodes: string[] = [];
    for (const pod of pods) {
      const choice = this.choose(pod);
      if ('message' in choice) {
        nodes.forEach((node, index) => this.remove(pods[index]!, node));
        return [...nodes.map((node) => ({ node })), choice];
      }
      this.add(pod, choice.node);
      nodes.push(choice.node);
    }
    return nodes.map((node) => ({ node }));
  }

  #filtersFor(pod: Pod): Filter[] {
    return FILTERS.filter(([name]) => this.#state.profile.filters.has(name)).map(([, make]) => make(this.#state, pod));
  }
}

function firstFailure(filters: readonly Filter[], host: Host): readonly string[] {
  for (const filter of filters) {
    const reasons = filter(host);
    if (reasons) return reasons;
  }
  return [];
}

function charge({ used, scoredUse }: Host, { shape }: Pod, sign: bigint): void {
  for (const [name, amount] of shape.requests) used.set(name, (used.get(name) ?? 0n) + sign * amount);
  scoredUse.cpu += sign * shape.scored.placed.cpu;
  scoredUse.memory += sign * shape.scored.placed.memory;
}
