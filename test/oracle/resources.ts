// NodeResourcesFit and NodeResourcesBalancedAllocation, in exact integers wherever kube-scheduler uses integers.
import type { Profile, ScoringStrategy } from '../../src/model/settings.js';
import type { Pod } from '../../src/model/types.js';
import { type Filter, type Host, type Scorer, type State, sum } from './state.js';

const ALWAYS_SCORED = ['cpu', 'memory', 'ephemeral-storage'];

const allocatable = ({ node }: Host, name: string): bigint => node.allocatable.get(name) ?? 0n;
const afterPlacing = ({ used }: Host, { shape }: Pod, name: string): bigint =>
  (used.get(name) ?? 0n) + (shape.requests.get(name) ?? 0n);

function isIgnored({ ignoredResources, ignoredResourceGroups }: Profile, name: string): boolean {
  const extended = name.includes('/') && !name.includes('kubernetes.io/');
  return extended && (ignoredResources.includes(name) || ignoredResourceGroups.includes(name.split('/')[0]!));
}

export function fit({ profile }: State, pod: Pod): Filter {
  const names = [...pod.shape.requests.keys()].filter((name) => !isIgnored(profile, name));
  return (host) => {
    const reasons = names
      .filter((name) => afterPlacing(host, pod, name) > allocatable(host, name))
      .map((name) => `Insufficient ${name}`);
    if (host.pods.length >= allocatable(host, 'pods')) reasons.push('Too many pods');
    return reasons.length > 0 ? reasons : undefined;
  };
}

function isScored(host: Host, pod: Pod, name: string): boolean {
  return allocatable(host, name) > 0n && (ALWAYS_SCORED.includes(name) || pod.shape.requests.has(name));
}

function interpolate(points: ScoringStrategy['shape'], percent: number): number {
  for (const [index, to] of points.entries()) {
    if (percent > to.utilization) continue;
    const from = points[index - 1];
    if (!from) return 10 * to.score;
    const rise = (10 * to.score - 10 * from.score) * (percent - from.utilization);
    return 10 * from.score + Math.trunc(rise / (to.utilization - from.utilization));
  }
  return 10 * points.at(-1)!.score;
}

function allocationScore({ type, resources, shape }: ScoringStrategy, host: Host, pod: Pod): number {
  let total = 0;
  let weights = 0;
  for (const { name, weight } of resources) {
    if (!isScored(host, pod, name)) continue;
    const capacity = allocatable(host, name);
    const requested =
      name === 'cpu' || name === 'memory'
        ? host.scoredUse[name] + pod.shape.scored.incoming[name]
        : afterPlacing(host, pod, name);
    const taken = requested < capacity ? requested : capacity;
    let score = Number((100n * (type === 'LeastAllocated' ? capacity - taken : taken)) / capacity);
    if (type === 'RequestedToCapacityRatio') {
      score = interpolate(shape, score);
      if (score === 0) continue;
    }
    total += score * weight;
    weights += weight;
  }
  if (weights === 0) return 0;
  return type === 'RequestedToCapacityRatio' ? Math.round(total / weights) : Math.floor(total / weights);
}

export const fitScore: Scorer = ({ profile }, pod, feasible) =>
  feasible.map((host) => allocationScore(profile.strategy, host, pod));

function deviation(fractions: readonly number[]): number {
  if (fractions.length < 2) return 0;
  if (fractions.length === 2) return Math.abs((fractions[0]! - fractions[1]!) / 2);
  const mean = sum(fractions) / fractions.length;
  return Math.sqrt(sum(fractions.map((fraction) => (fraction - mean) * (fraction - mean))) / fractions.length);
}

export const balanceScore: Scorer = ({ profile: { balancedResources }, features }, pod, feasible) => {
  if (!balancedResources.some((name) => pod.shape.requests.has(name))) return undefined;
  return feasible.map((host) => {
    const balance = (use: (name: string) => bigint): number => {
      const fractions = balancedResources
        .filter((name) => isScored(host, pod, name))
        .map((name) => Math.min(1, Number(use(name)) / Number(allocatable(host, name))));
      return Math.floor((1 - deviation(fractions)) * 100);
    };
    const after = balance((name) => afterPlacing(host, pod, name));
    return features.balanceChange
      ? 50 + Math.floor((50 + after - balance((name) => host.used.get(name) ?? 0n)) / 2)
      : after;
  });
};
