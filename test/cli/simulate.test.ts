import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import type { Report } from '../../src/index.js';
import { claiming, deviceClaim, DRIVER, gpus, slice, storageClass, volumeClaim, within } from '../claims/objects.js';
import { gang, GPU, HOSTNAME, node, object, pod } from '../support/objects.js';

const DEMO = 'examples/demo';
const folder = mkdtempSync(join(tmpdir(), 'tutti-simulate-'));
afterAll(() => rmSync(folder, { recursive: true }));

function file(name: string, text: string) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

function run(args: string[], input = '') {
  const env = { ...process.env, KUBECONFIG: file('kubeconfig', '{ reading this would fail') };
  return spawnSync(process.execPath, ['dist/cli/main.js', 'simulate', ...args], { input, env, encoding: 'utf8' });
}

const report = (args: string[], input?: string) => JSON.parse(run([...args, '-o', 'json'], input).stdout) as Report;
const gangsOf = (pods: Report['waits' | 'placements']) => [...new Set(pods.map(({ gang }) => gang))];

test('the demo starts one linked pair, the older gang and the new revision', () => {
  const { formatVersion, placements, waits, resources } = report([DEMO]);
  expect(formatVersion).toBe(1);
  expect(gangsOf(placements)).toEqual(['a', 'b', 'zebra', 'serve-v4']);
  expect(gangsOf(waits)).toEqual(['c', 'd', 'aardvark']);
  expect(resources.find(({ name }) => name === 'nvidia.com/gpu')).toMatchObject({ used: '32', waiting: '28' });
});

test('text has the placements, the reasons and the time, and no colour in a pipe', () => {
  const { status, stdout, stderr } = run([DEMO]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/order\/zebra-0 +zebra +gpu-\d/);
  expect(stdout).toMatch(/gang order\/aardvark \(2 pods\): Unschedulable\n.*nvidia.com\/gpu/);
  expect(stdout).toContain('10 pods placed, 6 waiting, 0 evicted and 0 already bound, on 4 nodes.');
  expect(stdout).not.toContain('\x1b');
  expect(stderr).toMatch(/^Simulated in [\d.]+ s\.\n$/);
});

test('standard input gives what the directory does', () => {
  const documents = readdirSync(DEMO).map((name) => readFileSync(join(DEMO, name), 'utf8'));
  expect(report(['-'], documents.join('---\n'))).toEqual(report([DEMO]));
});

test('four more nodes are enough, and three are not', () => {
  const waitsWith = (count: string) => report([DEMO, '--add-nodes', count, '--like', 'gpu-1']).waits.length;
  expect(waitsWith('3')).toBeGreaterThan(0);
  expect(waitsWith('4')).toBe(0);
});

test('a configuration decides which pods are served', () => {
  const config = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: { kubeconfig: /nowhere }
profiles: [{ schedulerName: other }]`;
  const { waits } = report([DEMO, '--config', file('config.yaml', config)]);
  expect(waits.map(({ reason }) => reason)).toEqual(Array(16).fill('OtherScheduler'));
});

test('a directory may hold other YAML, but not a broken manifest', () => {
  const mixed = join(folder, 'mixed');
  mkdirSync(mixed);
  const values = file('mixed/values.yaml', 'replicas: 2');
  expect(report([DEMO, mixed]).notes).toEqual([`skipped ${values}, which holds no Kubernetes object`]);
  expect(run([DEMO, values]).status).toBe(1);
  file('mixed/pod.yaml', 'metadata: { name: p }');
  expect(run([DEMO, mixed]).stderr).toContain('pod.yaml:1: this document has no kind');
});

test('a name cannot steer the terminal', () => {
  const { stdout } = run(['-'], JSON.stringify({ apiVersion: 'v1', kind: '\x1b[2J', metadata: {} }));
  expect(stdout).toContain('skipped 1 of kind \uFFFD[2J');
});

test.each([
  { name: 'a missing file', args: ['none.yaml'], wantStatus: 1, want: 'none.yaml: no such file or directory' },
  { name: 'a bad file', args: [DEMO, file('bad.yaml', 'a: 1\na: 2\n')], wantStatus: 1, want: 'bad.yaml:2: duplicated' },
  { name: 'an empty input', args: ['-'], wantStatus: 1, want: 'holds no Kubernetes object' },
  { name: 'no node to copy', args: [DEMO, '--add-nodes', '1'], wantStatus: 1, want: 'the input has gpu-1, gpu-2' },
  { name: 'a bad count', args: [DEMO, '--add-nodes', 'x'], wantStatus: 2, want: 'must be a whole number' },
  { name: 'no input', args: [], wantStatus: 2, want: 'missing required argument' },
])('$name is one line', ({ args, wantStatus, want }) => {
  const { status, stdout, stderr } = run(args);
  expect([status, stdout]).toEqual([wantStatus, '']);
  expect(stderr.trimEnd().split('\n')).toEqual([expect.stringContaining(want)]);
});

test('half a GPU is refused, with the way to share one', () => {
  const { status, stderr } = run([DEMO, '-'], JSON.stringify(pod('half', { gpu: 0.5 })));
  expect([status, stderr]).toEqual([
    1,
    expect.stringMatching(/input:1: Pod half: nvidia.com\/gpu is "0.5".*gpumem-percentage/),
  ]);
});

test('more objects than the heap can hold are refused before it runs out', () => {
  const input = Array.from({ length: 60_000 }, (_, at) => JSON.stringify(pod(`p${at}`))).join('\n');
  const args = ['--max-old-space-size=128', 'dist/cli/main.js', 'simulate', '-'];
  const { status, stderr } = spawnSync(process.execPath, args, { input, encoding: 'utf8' });
  expect([status, stderr]).toEqual([
    1,
    expect.stringMatching(/more objects than the limit of \d+ for a heap of .*--max-old-space-size/),
  ]);
});

describe('taking nodes out', () => {
  const owned = (kind) => ({
    ownerReferences: [{ apiVersion: 'apps/v1', kind, name: 'owner', uid: kind, controller: true }],
  });
  const job = gang('train', 0, { dialect: 'labels', minimum: 2, each: { gpu: 8, ...owned('Job') } });
  const input = JSON.stringify([
    ...['a', 'a', 'b', 'c'].map((rack, at) => node(`n${at}`, { gpu: 8, labels: { rack } })),
    ...['n0', 'n2'].map((nodeName, at) => job.member(at, { spec: { nodeName } })),
    pod('bare', { spec: { nodeName: 'n1' } }),
    pod('daemon', { ...owned('DaemonSet'), spec: { nodeName: 'n1' } }),
  ]);

  test('a drain moves the pods that have an owner, and leaves daemons', () => {
    const { changes, nodes, notes } = report(['-', '--drain', 'rack=a'], input);
    expect(changes).toMatchObject({
      started: [{ name: 'train', pods: 1, nodes: ['n3'] }],
      evicted: [{ name: 'bare' }, { name: 'train', pods: 1 }],
    });
    expect([nodes, notes]).toEqual([
      4,
      ['drained 2 nodes (rack=a): 1 of the pods came back, and 1 with no owner did not'],
    ]);
  });

  test('added nodes stand in for those that are taken out', () => {
    const { changes } = report(['-', '--remove-nodes', 'rack', '--add-nodes', '2', '--like', 'n0'], input);
    expect(changes.started).toMatchObject([{ name: 'train', nodes: ['n0-copy-1', 'n0-copy-2'] }]);
  });

  test('a pod that comes back gets a new ephemeral volume, and its claim gets another device', () => {
    const volumes = [{ name: 'v', ephemeral: { volumeClaimTemplate: { spec: volumeClaim('v').spec } } }];
    const user = pod('p', { uid: 'p', ...owned('Job'), spec: { nodeName: 'n0', volumes, ...claiming('c').spec } });
    const results = [{ request: 'gpus', driver: DRIVER, pool: 'n0', device: 'd0' }];
    const status = {
      allocation: { devices: { results }, nodeSelector: within(HOSTNAME, 'n0') },
      reservedFor: [{ resource: 'pods', name: 'p', uid: 'p' }],
    };
    const supply = ['n0', 'n1'].flatMap((name) => [node(name), slice(name, 1)]);
    const objects = [
      ...supply,
      object('deviceClass', 'gpu'),
      storageClass('csi.example.com'),
      deviceClaim('c', gpus(1), { status }),
      user,
    ];
    expect(report(['-', '--drain', 'n0'], JSON.stringify(objects)).placements).toMatchObject([
      { name: 'p', node: 'n1' },
    ]);
  });

  test('a gang with nowhere to go is left short', () => {
    const { stdout } = run(['-', '--remove-nodes', 'rack notin (b)'], input);
    expect(stdout).toMatch(
      /Is short\n +default\/train.*\n +1 of the 2 members that it needs are running.*needs 8 nvidia.com\/gpu; 0 are free/,
    );
  });

  test.each([
    ['rack=z', 'no node matches'],
    ['rack=a=b', 'is not a label selector'],
  ])('%s is refused', (selector, want) => {
    expect(run(['-', '--drain', selector], input)).toMatchObject({ status: 1, stderr: expect.stringContaining(want) });
  });
});

test('a group that is not admitted is reported as waiting', () => {
  const cap = { capability: { [GPU]: '4' } };
  const group = object('volcanoGroup', 'late', { spec: { minMember: 1, queue: 'q', minResources: { [GPU]: '8' } } });
  const input = JSON.stringify([node('n', { gpu: 8 }), object('volcanoQueue', 'q', { spec: cap }), group]);
  expect(run(['-'], input).stdout).toMatch(
    /Not admitted\n +default\/late \(queue q, 8 GPUs\).*\n.*cap of 4[^]*1 group not admitted/,
  );
  expect(report(['-'], input).queues.find(({ name }) => name === 'q').resources).toMatchObject([{ waiting: '8' }]);
});
