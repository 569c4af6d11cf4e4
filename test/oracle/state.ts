// What the oracle knows of a cluster, and how it matches labels.
import type { Features } from '../../src/model/features.js';
import type { Profile } from '../../src/model/settings.js';
import type { Labels, Node, NodeTerm, Pod, PodQuery, Selector, Shape, Taint } from '../../src/model/types.js';

/** A node and what it carries. */
export interface Host {
  readonly node: Node;
  readonly pods: Pod[];
  readonly used: Map<string, bigint>;
  /** As NodeResourcesFit's score counts it. */
  readonly scoredUse: { cpu: bigint; memory: bigint };
}

export interface State {
  readonly profile: Profile;
  readonly features: Features;
  /** By name. */
  readonly hosts: readonly Host[];
  readonly namespaces: ReadonlyMap<string, Labels>;
  readonly services: readonly { readonly namespace: string; readonly selector: Selector }[];
}

/** A filter gives the reasons that a node fails, and a scorer a score from 0 to 100 for each feasible node. */
export type Filter = (host: Host) => readonly string[] | undefined;
export type Scorer = (state: State, pod: Pod, feasible: readonly Host[]) => number[] | undefined;

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
export const highest = (values: readonly number[]): number => values.reduce((a, b) => Math.max(a, b), -Infinity);
export const lowest = (values: readonly number[]): number => values.reduce((a, b) => Math.min(a, b), Infinity);

export function matches(selector: Selector, labels: Labels): boolean {
  return selector.every(({ key, operator, values }) => {
    const value = labels.get(key);
    if (operator === 'Exists') return value !== undefined;
    if (operator === 'DoesNotExist') return value === undefined;
    if (operator === 'NotIn') return value === undefined || !values.includes(value);
    if (value === undefined) return false;
    if (operator === 'In') return values.includes(value);
    if (!/^[+-]?\d+$/.test(value)) return false;
    return operator === 'Gt' ? BigInt(value) > BigInt(values[0]!) : BigInt(value) < BigInt(values[0]!);
  });
}

export function matchesTerm({ labels, fields }: NodeTerm, node: Node): boolean {
  if (labels.length + fields.length === 0) return false;
  return matches(labels, node.labels) && matches(fields, new Map([['metadata.name', node.name]]));
}

export function matchesAnyTerm(terms: readonly NodeTerm[] | undefined, node: Node): boolean {
  return !terms || terms.some((term) => matchesTerm(term, node));
}

export function wantsNode({ nodeSelector, nodeAffinity }: Shape, node: Node): boolean {
  return matches(nodeSelector, node.labels) && matchesAnyTerm(nodeAffinity.required, node);
}

export function tolerates({ tolerations }: Shape, taint: Taint): boolean {
  return tolerations.some(
    ({ key, value, effect }) =>
      ['', taint.key].includes(key) && ['', taint.effect].includes(effect) && (value ?? taint.value) === taint.value,
  );
}

export function toleratesNode(shape: Shape, { taints }: Node): boolean {
  return taints.every((taint) => taint.effect === 'PreferNoSchedule' || tolerates(shape, taint));
}

export function selects(state: State, { selector, namespaces, namespaceSelector }: PodQuery, pod: Pod): boolean {
  if (!selector || !matches(selector, pod.labels)) return false;
  if (namespaces.includes(pod.namespace)) return true;
  const labels = state.namespaces.get(pod.namespace) ?? new Map<string, string>();
  return namespaceSelector !== undefined && matches(namespaceSelector, labels);
}
