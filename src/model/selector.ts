// Label selectors, node selector terms and tolerations, with kube-scheduler's meaning.
import { neededNodeFeatures } from './declared-features.js';
import type { NodeConstraints } from './gang.js';
import { compareText, keyOf } from './intern.js';
import {
  type Complain,
  type Fields,
  NONE,
  compact,
  fields,
  integer,
  isFields,
  list,
  quote,
  text,
  texts,
} from './raw.js';
import type { Labels, NodeAffinity, NodeTerm, PodQuery, Requirement, Selector, Taint, Toleration } from './types.js';

const SET_OPERATORS: readonly unknown[] = ['In', 'NotIn', 'Exists', 'DoesNotExist'];
const NODE_OPERATORS: readonly unknown[] = [...SET_OPERATORS, 'Gt', 'Lt'];
const LABEL_VALUE = /^([a-z\d]([\w.-]{0,61}[a-z\d])?)?$/i;
/** Stricter than a node selector's numbers: no plus sign and no leading zero. */
const DECIMAL = /^(0|-?[1-9]\d*)$/;
const MATCHES_NO_NODE: NodeTerm = { labels: NONE, fields: NONE };
const NO_AFFINITY: NodeAffinity = { required: undefined, preferred: NONE };

export function matches(selector: Selector, labels: Labels): boolean {
  for (const requirement of selector) if (!accepts(requirement, labels.get(requirement.key))) return false;
  return true;
}

/** `value` is undefined where the label is missing. */
export function accepts({ operator, values }: Requirement, value: string | undefined): boolean {
  if (value === undefined) return operator === 'NotIn' || operator === 'DoesNotExist';
  switch (operator) {
    case 'In':
      return values.includes(value);
    case 'NotIn':
      return !values.includes(value);
    case 'Exists':
      return true;
    case 'DoesNotExist':
      return false;
    default: {
      const [actual, bound] = [parseInt64(value), parseInt64(values[0] ?? '')];
      return actual !== undefined && bound !== undefined && (operator === 'Gt' ? actual > bound : actual < bound);
    }
  }
}

function parseInt64(written: string): bigint | undefined {
  if (!/^[+-]?\d{1,63}$/.test(written)) return undefined;
  const value = BigInt(written);
  return BigInt.asIntN(64, value) === value ? value : undefined;
}

export function tolerates(tolerations: readonly Toleration[], taint: Taint): boolean {
  return tolerations.some(
    (toleration) =>
      (toleration.key === '' || toleration.key === taint.key) &&
      (toleration.effect === '' || toleration.effect === taint.effect) &&
      toleratesValue(toleration, taint.value),
  );
}

function toleratesValue({ value, operator }: Toleration, tainted: string): boolean {
  if (value === undefined) return true;
  if (!operator) return value === tainted;
  return DECIMAL.test(value) && DECIMAL.test(tainted) && accepts({ key: '', operator, values: [value] }, tainted);
}

/** A toleration with an unknown operator tolerates nothing, so it is left out. */
export function parseTolerations(value: unknown): readonly Toleration[] {
  const tolerations = list(value)
    .filter(isFields)
    .flatMap((written): Toleration[] => {
      const operator = text(written.operator) ?? 'Equal';
      const wanted = operator === 'Exists' ? undefined : (text(written.value) ?? '');
      const toleration = { key: text(written.key) ?? '', value: wanted, effect: text(written.effect) ?? '' };
      if (operator === 'Gt' || operator === 'Lt') return [{ ...toleration, operator }];
      return operator === 'Equal' || operator === 'Exists' ? [toleration] : [];
    });
  return compact(tolerations);
}

/** Puts requirements in one order, so that equal selectors have equal keys. */
function sorted(selector: Selector): Selector {
  return compact(selector.toSorted((a, b) => compareText(a.key, b.key) || compareText(a.operator, b.operator)));
}

/** A plain map of labels, such as a pod's `nodeSelector` or a Service's selector. */
export function parseLabelMap(value: unknown): Selector {
  const entries = Object.entries(fields(value));
  return sorted(entries.map(([key, wanted]) => ({ key, operator: 'In', values: [text(wanted) ?? ''] })));
}

/** Undefined if any one of them is invalid. */
function parseRequirements(value: unknown, operators: readonly unknown[]): Selector | undefined {
  if (value != null && !Array.isArray(value)) return undefined;
  const requirements = list(value).map((item) => {
    const { key, operator, values } = fields(item);
    return { key: text(key) ?? '', operator, values: compact(texts(values).toSorted()) } as Requirement;
  });
  return requirements.every((one) => operators.includes(one.operator) && isValid(one)) ? requirements : undefined;
}

function isValid({ key, operator, values }: Requirement): boolean {
  if (key === '') return false;
  if (operator === 'In' || operator === 'NotIn') return values.length > 0;
  if (operator === 'Exists' || operator === 'DoesNotExist') return values.length === 0;
  return values.length === 1 && parseInt64(values[0]!) !== undefined;
}

/** Undefined, which selects nothing, for a selector that is absent or invalid. */
export function parseLabelSelector(value: unknown): Selector | undefined {
  if (!isFields(value)) return undefined;
  const expressions = parseRequirements(value.matchExpressions, SET_OPERATORS);
  return expressions && sorted([...parseLabelMap(value.matchLabels), ...expressions]);
}

/** An invalid term matches no node, and leaves the other terms to match. */
function parseNodeTerm(value: unknown): NodeTerm {
  const { matchExpressions, matchFields } = fields(value);
  const labels = parseRequirements(matchExpressions, NODE_OPERATORS);
  const names = parseRequirements(matchFields, ['In', 'NotIn']);
  if (!labels?.every(({ values }) => values.every((one) => LABEL_VALUE.test(one)))) return MATCHES_NO_NODE;
  if (!names?.every(({ key, values }) => key === 'metadata.name' && values.length === 1)) return MATCHES_NO_NODE;
  return labels.length + names.length === 0 ? MATCHES_NO_NODE : { labels: sorted(labels), fields: sorted(names) };
}

/** Reads `{nodeSelectorTerms}`. Undefined asks nothing, whereas an empty list matches no node. */
export function parseNodeTerms(nodeSelector: unknown): NodeTerm[] | undefined {
  return isFields(nodeSelector) ? list(nodeSelector.nodeSelectorTerms).map(parseNodeTerm) : undefined;
}

export function parseNodeAffinity(value: unknown, complain?: Complain): NodeAffinity {
  const written = fields(value);
  const hard = written.requiredDuringSchedulingIgnoredDuringExecution;
  const required = parseNodeTerms(hard);
  if (complain && required?.every((term) => term === MATCHES_NO_NODE)) {
    const unknown = list(fields(hard).nodeSelectorTerms)
      .flatMap((term) => [...list(fields(term).matchExpressions), ...list(fields(term).matchFields)])
      .map(fields)
      .find(({ operator }) => !NODE_OPERATORS.includes(operator));
    if (unknown) complain(`required node affinity has the unknown operator ${quote(unknown.operator)}`);
  }
  const preferred = list(written.preferredDuringSchedulingIgnoredDuringExecution)
    .map(fields)
    .map(({ weight, preference }) => ({ weight: integer(weight) ?? 0, term: parseNodeTerm(preference) }))
    .filter(({ weight, term }) => weight > 0 && term !== MATCHES_NO_NODE);
  return required || preferred.length > 0 ? { required, preferred: compact(preferred) } : NO_AFFINITY;
}

/** Reads a pod's spec, or anything that names nodes in the same fields. */
export function parseNodeConstraints(spec: Fields, complain: Complain): NodeConstraints {
  const rules = {
    nodeSelector: parseLabelMap(spec.nodeSelector),
    nodeAffinity: parseNodeAffinity(fields(spec.affinity).nodeAffinity, complain),
    tolerations: parseTolerations(spec.tolerations),
    nodeFeatures: neededNodeFeatures(spec),
  };
  return { nodeRulesKey: keyOf(rules), ...rules };
}

export function podQuery(
  selector: Selector | undefined,
  namespaces: readonly string[],
  namespaceSelector?: Selector,
): PodQuery {
  const names = [...new Set(namespaces)].sort();
  const key = JSON.stringify([selectorKey(selector), names, selectorKey(namespaceSelector)]);
  return { key, selector, namespaces: names, namespaceSelector };
}

function selectorKey(selector: Selector | undefined): unknown {
  return selector && sorted(selector).map(({ key, operator, values }) => [key, operator, ...values.toSorted()]);
}
