// The rules that place a pod relative to other pods: affinity, anti-affinity and topology spread.
import type { Features } from './features.js';
import { type Complain, type Fields, NONE, compact, fields, integer, list, quote, text, texts } from './raw.js';
import { parseLabelSelector, podQuery } from './selector.js';
import type { Labels, PodAffinity, PodTerm, Requirement, Selector, Shape } from './types.js';

/** The pod whose rules are being read. */
export interface RuleOwner {
  readonly namespace: string;
  readonly labels: Labels;
}

const NO_AFFINITY: PodAffinity = { near: NONE, apart: NONE, preferred: NONE };

const requiredOf = (side: unknown): Fields[] =>
  list(fields(side).requiredDuringSchedulingIgnoredDuringExecution).map(fields);
const preferredOf = (side: unknown): Fields[] =>
  list(fields(side).preferredDuringSchedulingIgnoredDuringExecution).map(fields);

/** The label keys whose values the rules take from the pod itself. */
export function borrowedLabelKeys(spec: Fields): string[] {
  const keys: string[] = [];
  const collect = (term: unknown): void => {
    for (const key of list(fields(term).matchLabelKeys)) keys.push(text(key) ?? '');
    for (const key of list(fields(term).mismatchLabelKeys)) keys.push(text(key) ?? '');
  };
  const { podAffinity, podAntiAffinity } = fields(spec.affinity);
  for (const side of [podAffinity, podAntiAffinity]) {
    for (const term of requiredOf(side)) collect(term);
    for (const { podAffinityTerm } of preferredOf(side)) collect(podAffinityTerm);
  }
  for (const rule of list(spec.topologySpreadConstraints)) collect(rule);
  return keys;
}

export function parsePodAffinity(affinity: Fields, owner: RuleOwner, complain: Complain): PodAffinity {
  const required = (side: unknown): readonly PodTerm[] =>
    compact(requiredOf(side).map((term) => parseTerm(term, owner, complain)));
  const weighted = (side: unknown, sign: number): PodAffinity['preferred'] =>
    preferredOf(side).map(({ weight, podAffinityTerm }) => ({
      ...parseTerm(fields(podAffinityTerm), owner),
      weight: sign * (integer(weight) ?? 0),
    }));
  const near = required(affinity.podAffinity);
  const apart = required(affinity.podAntiAffinity);
  const preferred = compact([...weighted(affinity.podAffinity, 1), ...weighted(affinity.podAntiAffinity, -1)]);
  return near.length + apart.length + preferred.length === 0 ? NO_AFFINITY : { near, apart, preferred };
}

function parseTerm(term: Fields, owner: RuleOwner, complain?: Complain): PodTerm {
  const named = texts(term.namespaces);
  const namespaceSelector = parseSelector(term, 'namespaceSelector', complain);
  const namespaces = named.length === 0 && term.namespaceSelector == null ? [owner.namespace] : named;
  return {
    pods: podQuery(parsePodSelector(term, owner, complain), namespaces, namespaceSelector),
    topologyKey: parseTopologyKey(term, complain),
  };
}

export function parseSpread(
  constraints: unknown,
  owner: RuleOwner,
  { emptySpreadSelector }: Features,
  complain: Complain,
): Shape['spread'] {
  const rules = list(constraints).map((item) => {
    const rule = fields(item);
    const hard = rule.whenUnsatisfiable !== 'ScheduleAnyway';
    const selector = parsePodSelector(rule, owner, hard ? complain : undefined);
    return {
      topologyKey: parseTopologyKey(rule, hard ? complain : undefined),
      maxSkew: Math.max(1, integer(rule.maxSkew) ?? 1),
      hard,
      minDomains: Math.max(1, integer(rule.minDomains) ?? 1),
      honorsAffinity: rule.nodeAffinityPolicy !== 'Ignore',
      honorsTaints: rule.nodeTaintsPolicy === 'Honor',
      // Up to 1.37, `{}` counts no pods. It does match the pod itself, but a skew of one is always allowed.
      pods: podQuery(selector?.length || emptySpreadSelector ? selector : undefined, [owner.namespace]),
    };
  });
  return compact(rules);
}

function parseTopologyKey(term: Fields, complain?: Complain): string {
  const key = text(term.topologyKey);
  if (key === undefined) complain?.('a required affinity or spread rule has no topologyKey');
  return key ?? '';
}

function parseSelector(term: Fields, field: string, complain?: Complain): Selector | undefined {
  const selector = parseLabelSelector(term[field]);
  if (!selector && term[field] != null) {
    complain?.(`a required affinity or spread rule has the invalid ${field} ${quote(term[field])}`);
  }
  return selector;
}

/** Folds in `matchLabelKeys` and `mismatchLabelKeys`, unless the API server has done so. */
function parsePodSelector(term: Fields, { labels }: RuleOwner, complain?: Complain): Selector | undefined {
  const selector = parseSelector(term, 'labelSelector', complain);
  if (!selector) return undefined;
  const fold = (keys: unknown, operator: 'In' | 'NotIn'): Requirement[] =>
    texts(keys)
      .filter((key) => labels.has(key))
      .filter((key) => !selector.some((one) => one.key === key && one.operator === operator && one.values.length === 1))
      .map((key) => ({ key, operator, values: [labels.get(key)!] }));
  const matchExpressions = [...selector, ...fold(term.matchLabelKeys, 'In'), ...fold(term.mismatchLabelKeys, 'NotIn')];
  return parseLabelSelector({ matchExpressions });
}
