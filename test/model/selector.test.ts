import { expect, test } from 'vitest';
import { parseSelectorOwner } from '../../src/model/owner.js';
import {
  accepts,
  matches,
  parseLabelSelector,
  parseNodeAffinity,
  parseNodeTerms,
  parseTolerations,
  podQuery,
  tolerates,
} from '../../src/model/selector.js';
import { object } from '../support/objects.js';

test.each([
  ['In', ['a', 'b'], 'b', true],
  ['In', [''], undefined, false],
  ['NotIn', ['a'], 'a', false],
  ['NotIn', ['a'], undefined, true],
  ['Exists', [], '', true],
  ['DoesNotExist', [], '', false],
  ['DoesNotExist', [], undefined, true],
  ['Gt', ['9'], '10', true],
  ['Gt', ['9007199254740992'], '9007199254740993', true],
  ['Gt', ['1'], '9223372036854775808', false],
  ['Lt', ['9'], '9', false],
  ['Lt', ['9'], '1.5', false],
  ['Lt', ['9'], '', false],
] as const)('%s %j on %j is %s', (operator, values, value, want) => {
  expect(accepts({ key: 'k', operator, values }, value)).toBe(want);
});

test.each([
  [undefined, undefined],
  [{}, true],
  [{ matchLabels: { app: 'db' }, matchExpressions: [{ key: 'tier', operator: 'DoesNotExist' }] }, true],
  [{ matchLabels: { app: 'db', tier: 'x' } }, false],
  [{ matchExpressions: [{ key: 'app', operator: 'Gt', values: ['1'] }] }, undefined],
  [{ matchExpressions: [{ key: 'app', operator: 'NotIn', values: [] }] }, undefined],
])('the selector %j gives %s for app=db', (written, want) => {
  const selector = parseLabelSelector(written);
  expect(selector && matches(selector, new Map([['app', 'db']]))).toBe(want);
});

test.each([
  {},
  { matchExpressions: [{ key: 'k', operator: 'Like', values: ['a'] }] },
  { matchExpressions: [{ key: 'k', operator: 'Gt', values: ['many'] }] },
  { matchExpressions: [{ key: 'k', operator: 'NotIn', values: ['not a label'] }] },
  { matchFields: [{ key: 'metadata.name', operator: 'In', values: ['a', 'b'] }] },
])('the node term %j matches nothing, and leaves the next alone', (term) => {
  const name = { key: 'metadata.name', operator: 'In', values: ['n'] };
  expect(parseNodeTerms({ nodeSelectorTerms: [term, { matchFields: [name] }] })).toEqual([
    { labels: [], fields: [] },
    { labels: [], fields: [name] },
  ]);
});

test('absent node affinity asks nothing, but an empty list of terms cannot be met', () => {
  expect(parseNodeAffinity({}).required).toBeUndefined();
  expect(parseNodeAffinity({ requiredDuringSchedulingIgnoredDuringExecution: {} }).required).toEqual([]);
});

test.each([
  [{ operator: 'Exists' }, true],
  [{ key: 'gpu', value: 'yes' }, true],
  [{ key: 'gpu' }, false],
  [{ key: 'gpu', operator: 'Exists', effect: 'NoExecute' }, false],
  [{ key: 'other', operator: 'Exists' }, false],
  [{ key: 'gpu', operator: 'Gt', value: 'yes' }, false],
])('the toleration %j gives %s for gpu=yes:NoSchedule', (toleration, want) => {
  expect(tolerates(parseTolerations([toleration]), { key: 'gpu', value: 'yes', effect: 'NoSchedule' })).toBe(want);
});

test('queries have equal keys only when they are equal', () => {
  const key = (matchLabels: object, ...namespaces: string[]) =>
    podQuery(parseLabelSelector({ matchLabels }), namespaces).key;
  expect(key({ a: '1', b: '2' }, 'x', 'y')).toBe(key({ b: '2', a: '1' }, 'y', 'x'));
  const different = [key({}, 'x'), key({}, 'y'), podQuery(undefined, ['x']).key, podQuery([], ['x'], []).key];
  expect(new Set(different).size).toBe(4);
});

test.each([
  ['service', { app: 'db' }, 1],
  ['service', {}, undefined],
  ['replicationController', { app: 'db' }, 1],
  ['replicaSet', { matchLabels: { app: 'db', tier: 'x' } }, 2],
  ['statefulSet', undefined, undefined],
] as const)('a %s with selector %j has %s requirements', (kind, selector, want) => {
  expect(parseSelectorOwner(kind, object(kind, 'o', { spec: { selector } }))?.length).toBe(want);
});
