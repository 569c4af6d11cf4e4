// PodTopologySpread, counted afresh for each pod.
import type { Pod, Selector, SpreadRule } from '../../src/model/types.js';
import {
  type Filter,
  highest,
  type Host,
  lowest,
  matches,
  type Scorer,
  type State,
  sum,
  toleratesNode,
  wantsNode,
} from './state.js';

type Constraint = SpreadRule & { readonly selector: Selector | undefined };

const HOSTNAME = 'kubernetes.io/hostname';
const SOFT = { hard: false, minDomains: 1, honorsAffinity: true, honorsTaints: false };
const SYSTEM_DEFAULTS = [
  { ...SOFT, topologyKey: HOSTNAME, maxSkew: 3 },
  { ...SOFT, topologyKey: 'topology.kubernetes.io/zone', maxSkew: 5 },
];
const REASON = "node(s) didn't match pod topology spread constraints";

function constraintsOf({ profile, services }: State, pod: Pod): Constraint[] {
  if (pod.shape.spread.length > 0) return pod.shape.spread.map((rule) => ({ ...rule, selector: rule.pods.selector }));
  const selector = services
    .filter((service) => service.namespace === pod.namespace && matches(service.selector, pod.labels))
    .flatMap((service) => service.selector);
  if (selector.length === 0) return [];
  const rules = profile.defaultSpread === 'System' ? SYSTEM_DEFAULTS : profile.defaultSpread;
  return rules.map((rule) => ({ ...rule, selector }));
}

function hasKeys({ node }: Host, constraints: readonly Constraint[]): boolean {
  return constraints.every(({ topologyKey }) => node.labels.has(topologyKey));
}

function countOn({ pods }: Host, { selector }: Constraint, { namespace }: Pod): number {
  if (!selector?.length) return 0;
  return pods.filter((pod) => pod.namespace === namespace && !pod.terminating && matches(selector, pod.labels)).length;
}

function countByDomain(hosts: readonly Host[], constraint: Constraint, pod: Pod): Map<string | undefined, number> {
  const counts = new Map<string | undefined, number>();
  for (const host of hosts) {
    if (constraint.honorsAffinity && !wantsNode(pod.shape, host.node)) continue;
    if (constraint.honorsTaints && !toleratesNode(pod.shape, host.node)) continue;
    const domain = host.node.labels.get(constraint.topologyKey);
    counts.set(domain, (counts.get(domain) ?? 0) + countOn(host, constraint, pod));
  }
  return counts;
}

export function spread(state: State, pod: Pod): Filter {
  const constraints = constraintsOf(state, pod).filter(({ hard }) => hard);
  const checks = constraints.map((constraint) => {
    const counted = state.hosts.filter((host) => hasKeys(host, constraints));
    const counts = countByDomain(counted, constraint, pod);
    const least = counts.size < constraint.minDomains ? 0 : lowest([...counts.values()]);
    const itself = constraint.selector && matches(constraint.selector, pod.labels) ? 1 : 0;
    return { key: constraint.topologyKey, counts, most: least + constraint.maxSkew - itself };
  });
  return ({ node }) => {
    for (const { key, counts, most } of checks) {
      if (!node.labels.has(key)) return [`${REASON} (missing required label)`];
      if ((counts.get(node.labels.get(key)) ?? 0) > most) return [REASON];
    }
    return undefined;
  };
}

export const spreadScore: Scorer = (state, pod, feasible) => {
  const constraints = constraintsOf(state, pod).filter(({ hard }) => !hard);
  if (constraints.length === 0) return undefined;
  const lenient = pod.shape.spread.length === 0 && state.profile.defaultSpread === 'System';
  const counts = (host: Host): boolean => lenient || hasKeys(host, constraints);
  const scored = feasible.filter(counts);

  const terms = constraints.map((constraint) => {
    const key = constraint.topologyKey;
    const byDomain = countByDomain(state.hosts.filter(counts), constraint, pod);
    const domains = key === HOSTNAME ? scored.length : new Set(scored.map(({ node }) => node.labels.get(key))).size;
    return (host: Host): number => {
      if (!host.node.labels.has(key)) return 0;
      const pods = key === HOSTNAME ? countOn(host, constraint, pod) : (byDomain.get(host.node.labels.get(key)) ?? 0);
      return pods * Math.log(domains + 2) + (constraint.maxSkew - 1);
    };
  });
  const raw = new Map(scored.map((host) => [host, Math.round(sum(terms.map((term) => term(host))))]));
  const [least, most] = [lowest([...raw.values()]), highest([...raw.values()])];
  return feasible.map((host) => {
    if (!raw.has(host)) return 0;
    return most === 0 ? 100 : Math.floor((100 * (most + least - raw.get(host)!)) / most);
  });
};
