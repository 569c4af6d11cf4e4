// NodeResourcesFit and NodeResourcesBalancedAllocation, as terms for the fused kernel.
import type { Ledger } from '../../cache/ledger.js';
import { type FitTerm, MAX_AMOUNT, type ScoreTerm } from '../../engine/score-request.js';
import { isCardResource } from '../../model/quantity.js';
import type { Profile } from '../../model/settings.js';
import type { Shape } from '../../model/types.js';

const isBuiltIn = (name: string): boolean => name === 'cpu' || name === 'memory' || name === 'ephemeral-storage';

function isIgnored(name: string, { ignoredResources, ignoredResourceGroups }: Profile): boolean {
  if (!name.includes('/') || name.includes('kubernetes.io/')) return false;
  return ignoredResources.includes(name) || ignoredResourceGroups.includes(name.slice(0, name.indexOf('/')));
}

export function fitTerms(ledger: Ledger, shape: Shape, profile: Profile): FitTerm[] {
  if (!profile.filters.has('NodeResourcesFit')) return [];
  const terms = [{ name: 'pods', free: ledger.account('pods').free, amount: 1n }];
  for (const [name, amount] of shape.requests) {
    if (!isIgnored(name, profile) && !isCardResource(name))
      terms.push({ name, free: ledger.account(name).free, amount: amount < MAX_AMOUNT ? amount : MAX_AMOUNT });
  }
  return terms;
}

function termOf(ledger: Ledger, shape: Shape, name: string, weight: number): ScoreTerm {
  const { total, used } = ledger.account(name);
  const amount = Number(shape.requests.get(name) ?? 0n);
  return { total: total.column, used: used.column, amount, step: amount, weight };
}

export function scoredTerms(ledger: Ledger, shape: Shape, { strategy, weights }: Profile): ScoreTerm[] {
  if (weights.NodeResourcesFit === 0) return [];
  const { incoming, placed } = shape.scored;
  return strategy.resources
    .filter(({ name }) => isBuiltIn(name) || shape.requests.has(name))
    .map(({ name, weight }) => {
      if (name !== 'cpu' && name !== 'memory') return termOf(ledger, shape, name, weight);
      const total = ledger.account(name).total.column;
      return {
        total,
        used: ledger.scoredUse[name].column,
        amount: Number(incoming[name]),
        step: Number(placed[name]),
        weight,
      };
    });
}

export function balancedTerms(ledger: Ledger, shape: Shape, { balancedResources, weights }: Profile): ScoreTerm[] {
  if (weights.NodeResourcesBalancedAllocation === 0 || !balancedResources.some((name) => shape.requests.has(name)))
    return [];
  return balancedResources
    .filter((name) => isBuiltIn(name) || shape.requests.has(name))
    .map((name) => termOf(ledger, shape, name, 1));
}
