import yaml from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { parseNode } from '../../src/model/node.js';
import { parsePod } from '../../src/model/pod.js';
import { TIME_LIMIT } from '../../src/model/time.js';
import { ManifestReader, parseManifests } from '../../src/sim/input/manifests.js';
import { Sharing, slim } from '../../src/sim/input/slim.js';
import { randomNode, randomPod, withNewerFields } from '../kube/random-objects.js';
import { hamiNode } from '../support/cards.js';
import { DIALECTS, gang } from '../support/objects.js';
import { seeded } from '../support/random.js';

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

const SECOND = POD.replace("'7'", "'8'");
const HELM_INSTALL = 'NAME: x\nLAST DEPLOYED: Mon Jan  1 00:00:00 2030\nSTATUS: pending-install\nHOOKS:\nMANIFEST:\n';
const asList = (...pods) =>
  `apiVersion: v1\nitems:\n${pods.map((pod) => `- ${pod.trimEnd().replaceAll('\n', '\n  ')}\n`).join('')}kind: List\n`;

test.each([
  { name: 'files that each have a byte-order mark', input: Buffer.from(`\uFEFF${POD}\uFEFF---\n${SECOND}`) },
  { name: 'such files with no marker or last newline', input: Buffer.from(`\uFEFF${POD.trimEnd()}\uFEFF${SECOND}`) },
  { name: 'such files in UTF-16', input: Buffer.from(`\uFEFF${POD}\uFEFF${SECOND}`, 'utf16le') },
  { name: 'kubectl run twice', input: POD + SECOND },
  { name: 'kubectl run twice for Lists', input: asList(POD) + asList(SECOND) },
  {
    name: 'a chart pulled from a registry',
    input: `Pulled: example.com/c:1\nDigest: sha256:00\n---\n${POD}---\n${SECOND}`,
  },
  {
    name: 'helm install --dry-run',
    input: `${HELM_INSTALL}---\n${POD}---\n${SECOND}\nNOTES:\nThanks: see: the docs\n---\n`,
  },
  {
    name: "Helm's output twice",
    input: `${HELM_INSTALL}---\n${POD}\nNOTES:\nkind: regards\n${HELM_INSTALL}---\n${SECOND}`,
  },
  { name: "a file after Helm's notes", input: `${HELM_INSTALL}---\n${POD}NOTES:\nThanks\n---\n# more\n${SECOND}` },
])('reads $name as two objects', ({ input }) => {
  expect(parseManifests(input)).toEqual([WANT, { ...WANT, metadata: { ...WANT.metadata, name: '8' } }]);
});

describe('a List too large to be parsed whole', () => {
  const COUNT = 3000;
  const note = `a "quoted" ] bracket } \\ and\n- a dash\n---\n${'x'.repeat(400)}`;
  const pods = Array.from({ length: COUNT }, (_, at) => ({
    ...WANT,
    metadata: { name: `p${at}`, annotations: { note } },
  }));
  const untyped = pods.map(({ metadata, spec }) => ({ metadata, spec }));
  const list = { apiVersion: 'v1', items: pods, kind: 'List' };
  const dump = (value, options = {}) => yaml.dump(value, { noRefs: true, ...options });
  const forms = {
    yaml: dump(list, { noArrayIndent: true }),
    'indented yaml': dump(list).replaceAll('\n', '\r\n'),
    'yaml with aliases': yaml.dump(list),
    'yaml with one late alias': yaml.dump({
      ...list,
      items: pods.map((pod, at) => (at % (COUNT - 1) ? structuredClone(pod) : pod)),
    }),
    'a PodList in yaml': dump({ kind: 'PodList', apiVersion: 'v1', items: untyped }),
    json: json(list),
    'a PodList on one line': JSON.stringify({ kind: 'PodList', apiVersion: 'v1', items: untyped }),
    'a bare array': json(pods),
    'json objects in a row': pods.map(json).join('\n'),
  };

  test.each(Object.keys(forms))('is read from %s, in chunks of any size, and so is what follows it', (form) => {
    const [text, objects] = [`${forms[form]}\n---\n${POD}`, []];
    const reader = new ManifestReader('f', (object) => objects.push(object));
    for (let from = 0; from < text.length; from += 997) reader.write(text.slice(from, from + 997));
    expect(objects.length, 'before the end').toBeGreaterThan(COUNT / 2);
    reader.end();
    expect(objects).toEqual([...pods, WANT]);
  });

  test.each(['yaml', 'json'])('names the line of a late fault in %s', (form) => {
    const at = forms[form].lastIndexOf(': 5');
    const text = `${forms[form].slice(0, at)}: "high"${forms[form].slice(at + 3)}`;
    const line = text.slice(0, at).split('\n').length;
    expect(() => parseManifests(text, 'f')).toThrow(
      `f:${line}: Pod p${COUNT - 1}: spec.priority must be a whole number`,
    );
  });

  test('is refused if it was cut short', () => {
    expect(() => parseManifests(forms.json.slice(0, -2000), 'f')).toThrow('may be cut short');
  });
});

test('a pod or a node means the same without the fields that are dropped', () => {
  const [random, sharing] = [seeded(3), new Sharing()];
  for (let at = 0; at < 200; at++) {
    const [pod, node] = JSON.parse(
      JSON.stringify([withNewerFields(random, randomPod(random, `p${at}`)), randomNode(random, `n${at}`)]),
    );
    expect(parsePod(sharing.copy(slim(pod)))).toEqual(parsePod(pod));
    expect(parseNode(sharing.copy(slim(node))).taints).toEqual(parseNode(node).taints);
  }
  const members = DIALECTS.map(
    (dialect) =>
      gang('job', 1, { dialect, each: { annotations: { 'gpu-fraction': '1', [TIME_LIMIT]: '1h' } } }).pods[0],
  );
  for (const pod of members) expect(parsePod(slim(pod))).toEqual(parsePod(pod));
  expect(parseNode(slim(hamiNode('n', 2)))).toEqual(parseNode(hamiNode('n', 2)));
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
    { name: 'a template', input: POD.replace(': 5', ': {{- .Values.a | quote }}-x'), want: 'f:7: this is a template' },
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
      want: /^f:1: this document.* is larger than the limit of 256 MiB/,
    },
  ])('$name', ({ input, want }) => {
    expect(() => parseManifests(input, 'f')).toThrow(want);
  });
});

test("a dump keeps the name of a pod's claim for extended resources, so that its eviction frees the claim", () => {
  const status = { extendedResourceClaimStatus: { resourceClaimName: 'c' } };
  const dump = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'p' },
    spec: { containers: [{ name: 'c' }] },
    status,
  };
  expect(parseManifests(Buffer.from(JSON.stringify(dump)))[0].status).toEqual(status);
});
