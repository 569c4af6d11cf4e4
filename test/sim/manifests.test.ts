import { describe, expect, test } from 'vitest';
import { parseManifests } from '../../src/sim/input/manifests.js';

const POD = `apiVersion: v1
kind: Pod
metadata:
  name: '7'
  labels: { version: '1.10', rank: '007', size: '4', gpu: 'true' }
spec:
  priority: 5
  hostNetwork: true
  containers:
    - name: main
      resources:
        limits: { memory: '9007199254740993' }
`;
const WANT = {
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: '7', labels: { version: '1.10', rank: '007', size: '4', gpu: 'true' } },
  spec: {
    priority: 5,
    hostNetwork: true,
    containers: [{ name: 'main', resources: { limits: { memory: '9007199254740993' } } }],
  },
};
const json = (value: unknown) => JSON.stringify(value, null, 2);

test.each([
  { name: 'YAML', input: POD },
  { name: 'a byte-order mark', input: Buffer.from(`\uFEFF${POD}`) },
  { name: 'CRLF', input: POD.replaceAll('\n', '\r\n') },
  { name: 'UTF-16', input: Buffer.from(`\uFEFF${POD}`, 'utf16le') },
  { name: 'comments and empty documents', input: `# one\n---\n---\n# two\n${POD}...\n---\n` },
  { name: 'numbers for strings', input: POD.replaceAll("'", '') },
  { name: 'strings for numbers', input: POD.replace(': 5', ': "5"').replace('Network: true', 'Network: yes') },
  { name: 'nulls', input: POD.replace('metadata:', 'status:\nmetadata:\n  creationTimestamp: null') },
  { name: 'merge keys', input: POD.replace('priority: 5', '<<: { priority: 5 }') },
  { name: 'JSON', input: json(WANT) },
  { name: 'a List', input: json({ apiVersion: 'v1', kind: 'List', items: [WANT] }) },
  { name: 'a PodList', input: json({ apiVersion: 'v1', kind: 'PodList', items: [{ ...WANT, kind: undefined }] }) },
  { name: 'JSON objects in a row', input: `${json({ kind: 'List', items: [] })}\n${json(WANT)}\n` },
])('reads $name', ({ input }) => {
  expect(parseManifests(input)).toEqual([WANT]);
});

test('a label named __proto__ is only a label', () => {
  const [pod] = parseManifests(POD.replace('version', '__proto__'));
  expect(Object.entries(pod!.metadata.labels!)[0]).toEqual(['__proto__', '1.10']);
});

describe('refuses', () => {
  const aliases = Array.from(
    { length: 12 },
    (_, level) => `a${level + 1}: &a${level + 1} [${`*a${level}, `.repeat(9)}]`,
  );
  const deep = '['.repeat(50_000) + ']'.repeat(50_000);
  test.each([
    { name: 'bad YAML', input: POD.replace('  priority', '\tpriority'), want: /^f:7: / },
    { name: 'bad JSON', input: json(WANT).replace('"Pod",', '"Pod"'), want: /^f:4: missed comma/ },
    { name: 'a repeated key', input: `${POD}kind: Pod\n`, want: 'f:13: duplicated mapping key' },
    { name: 'text', input: `${POD}---\nhello\n`, want: 'f:14: this document is not a Kubernetes object' },
    {
      name: 'a misspelt kind',
      input: POD.replace('Pod', 'pod'),
      want: 'f:2: this type is misspelt: "v1 pod" for "v1 Pod"',
    },
    {
      name: 'a comment in JSON',
      input: json(WANT).replace('"Pod",', '"Pod", // a note'),
      want: 'f:3: JSON has no comments',
    },
    { name: 'a code fence', input: `\`\`\`yaml\n${POD}`, want: 'f:1: a Markdown code fence' },
    { name: 'a no-break space', input: POD.replace(': v1', ':\u00a0v1'), want: 'f:1: this line has a no-break space' },
    { name: 'no kind', input: `${POD}---\n\nsize: 1\n`, want: 'f:15: this document has no kind' },
    { name: 'no name', input: POD.replace("  name: '7'\n", ''), want: 'f:3: Pod: metadata.name is missing' },
    {
      name: 'a bad quantity',
      input: POD.replace('9007199254740993', '4 GB'),
      want: 'f:12: Pod 7: spec.containers[0].resources.limits.memory must be a quantity, such as 2, 500m or 16Gi, not "4 GB"',
    },
    {
      name: 'a bad number in a JSON List',
      input: json({ kind: 'List', items: [WANT] }).replace(': 5', ': "high"'),
      want: 'f:17: Pod 7: spec.priority must be a whole number, not "high"',
    },
    {
      name: 'a mapping for a list',
      input: POD.replace('- name', '  name'),
      want: 'f:9: Pod 7: spec.containers must be a list',
    },
    { name: 'an alias bomb', input: `${POD}a0: &a0 x\n${aliases.join('\n')}`, want: 'values added by YAML aliases' },
    { name: 'an alias that holds itself', input: `${POD}loop: &loop [*loop]`, want: /^f:13: .*more than 100 levels/ },
    { name: 'deep YAML', input: `${POD}deep: ${deep}`, want: /^f:13: this is nested more than 100/ },
    { name: 'deep JSON', input: deep, want: /^f:1: .*more than 100 levels/ },
    {
      name: 'a huge input',
      input: new Uint8Array(2 ** 28 + 1),
      want: 'f: the input is larger than the limit of 256 MiB',
    },
  ])('$name', ({ input, want }) => {
    expect(() => parseManifests(input, 'f')).toThrow(want);
  });
});
