import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { Contender } from '../../bench/load/contender.js';
import { assertRoom } from '../../bench/load/room.js';
import { percentiles, Scorecard } from '../../bench/load/scorecard.js';
import { Witness } from '../../bench/load/witness.js';
import { findBinaries, startControlPlane } from '../support/control-plane.js';
import { gang, node, pod } from '../support/objects.js';
import { run } from './run.js';

function scratchFolder() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'tutti-load-'));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  return folder;
}

test.skipIf(!findBinaries())('runs two entrants on a named cluster, and removes only what it made', async () => {
  const plane = await startControlPlane();
  const out = scratchFolder();
  onTestFinished(() => plane.stop());
  await plane.request('POST', '/api/v1/nodes', node('bystander'));
  await plane.request('POST', '/api/v1/namespaces/default/pods', pod('bystander'));

  const { status, stdout, stderr } = await run(
    'bench/load/main.ts',
    ...['--kubeconfig', plane.kubeconfig, '--out', out, '--entrant', 'tutti', '--entrant', 'quitter=exit 3'],
    ...'--mode steady --workload gangs --gang-size 5 --rate 20 --duration 2s --lifetime 200ms'.split(' '),
    ...'--nodes 5 --running 10 --json'.split(' '),
  );
  expect(status, stderr).toBe(1);
  expect(JSON.parse(stdout).entrants).toMatchObject([
    { bound: 40, problems: [], gangWaitMs: { p99: expect.any(Number) }, writes: { 'POST pods/binding': 40 } },
    { bound: 0, problems: [expect.stringContaining('exited with 3')] },
  ]);
  expect(fs.readFileSync(path.join(out, 'chart.svg'), 'utf8')).toContain('40 pods in gangs of 5 at 20 a second');
  for (const plural of ['pods', 'nodes']) {
    const { items } = await plane.request('GET', `/api/v1/${plural}`);
    expect(items.map(({ metadata, spec }) => [metadata.name, spec.nodeName])).toEqual([['bystander', undefined]]);
  }
});

test.skipIf(!findBinaries())("the ceiling binds a backlog to the run's own nodes", async () => {
  const plane = await startControlPlane();
  onTestFinished(() => plane.stop());
  // The witness knows only the run's nodes, and three of them take these pods only if each gets its third.
  await plane.request('POST', '/api/v1/nodes', node('bystander'));
  const flags = ['--kubeconfig', plane.kubeconfig, '--out', scratchFolder(), '--nodes=3', '--pods=330', '--json'];
  const { status, stdout, stderr } = await run('bench/load/main.ts', ...flags, '--entrant=ceiling');
  expect(status, stderr).toBe(0);
  expect(JSON.parse(stdout).entrants).toMatchObject([{ bound: 330, problems: [] }]);
});

test.skipIf(!findBinaries())('on a full cluster, jobs that end make room for those that wait', async () => {
  const flags = ['--out', scratchFolder(), '--mode=full', '--nodes=8', '--waiting=20', '--duration=3s', '--json'];
  const { status, stdout, stderr } = await run('bench/load/main.ts', ...flags, '--entrant=tutti');
  expect(status, stderr).toBe(0);
  const [{ podsBound, problems }] = JSON.parse(stdout).entrants;
  expect([podsBound > 0, problems]).toEqual([true, []]);
});

test('the ceiling is refused anything but a backlog', async () => {
  const { status, stderr } = await run('bench/load/main.ts', '--entrant=ceiling', '--mode=latency');
  expect([status, stderr]).toEqual([1, 'error: the ceiling binds only a backlog, and --mode is latency\n']);
});

test.skipIf(!findBinaries())('cleans up after a Ctrl-C that also ends the reader of its output', async () => {
  const plane = await startControlPlane();
  const out = scratchFolder();
  onTestFinished(() => plane.stop());
  const flags = ['--kubeconfig', plane.kubeconfig, '--out', out, '--nodes=3', '--pods=9', '--entrant=idler=sleep 600'];
  const child = spawn(process.execPath, ['--import', 'tsx', 'bench/load/main.ts', ...flags]);
  onTestFinished(() => void child.kill());
  const exited = once(child, 'exit');
  // Leaving the loop closes the pipe.
  for await (const chunk of child.stderr) if (chunk.includes('Running idler')) break;
  child.kill('SIGINT');
  expect(await exited).toEqual([1, null]);
  for (const plural of ['pods', 'nodes']) expect((await plane.request('GET', `/api/v1/${plural}`)).items).toEqual([]);
});

test.skipIf(!findBinaries())('Ctrl-C while a local control plane starts leaves nothing of it', async () => {
  const [temporary, out] = [scratchFolder(), scratchFolder()];
  const env = { ...process.env, TMPDIR: temporary };
  const child = spawn(process.execPath, ['--import', 'tsx', 'bench/load/main.ts', '--out', out], { env });
  onTestFinished(() => void child.kill());
  const said = text(child.stderr);
  const planes = () => fs.readdirSync(temporary).filter((name) => name.startsWith('tutti-plane-'));
  await expect.poll(planes, { timeout: 60_000 }).toHaveLength(1);
  child.kill('SIGINT');
  expect(await said).toBe('Starting etcd and kube-apiserver\nerror: interrupted\n');
  expect(planes()).toEqual([]);
});

test.runIf(process.platform === 'linux')('what a command started may finish stopping after its shell has', async () => {
  const stem = path.join(scratchFolder(), 'entrant');
  const command = `(trap 'sleep 0.3; echo released; exit' TERM; echo started; while :; do sleep 0.1; done); true`;
  const contender = new Contender({ name: 'slow', command }, { stem });
  const log = () => fs.readFileSync(`${stem}.log`, 'utf8');
  await expect.poll(log, { timeout: 60_000 }).toContain('started');
  await contender.stop();
  expect(log()).toContain('released');
});

test.each([
  { name: 'too many pods', given: { pods: 1000, running: 101 }, want: /^1101 pods .* each takes 110$/ },
  { name: 'too few cpus', given: { workload: 'mixed', pods: 600 }, want: /each has 32 of the 3\d\d cpus/ },
  { name: 'too few nodes to keep apart', given: { workload: 'constrained', pods: 11 }, want: /a node of its own/ },
  { name: 'too large a gang', given: { mode: 'steady', workload: 'gangs', gangSize: 1101, pods: 5000 }, want: /^1101/ },
])('a workload with $name is refused, and fits on twice the nodes', ({ given, want }) => {
  const options = { mode: 'backlog', workload: 'alike', running: 0, seed: 1, ...given };
  expect(() => assertRoom({ ...options, nodes: 10 })).toThrow(want);
  assertRoom({ ...options, nodes: 20 });
});

test('a bind overfills a node only while the room is taken', () => {
  const witness = new Witness({ id: 'default', nodes: [node('n', { cpu: 8 })] });
  const seen = [];
  witness.onBound = (_, overfill) => seen.push(overfill);
  const [a, b, c] = ['a', 'b', 'c'].map((name) => pod(name, { uid: name, cpu: 5, spec: { nodeName: 'n' } }));
  witness.changed(a);
  witness.deleted(a);
  for (const object of [b, b, c]) witness.changed(object);
  expect(seen).toEqual([undefined, undefined, 'c on n: Insufficient cpu']);
});

test('a gang is partial until its last member is bound, and has waited until then', () => {
  const card = new Scorecard();
  card.expect(gang('job', 2), 10, () => {});
  card.bound('job-0', 15);
  expect([card.partialGangs, card.gangWaits]).toEqual([1, []]);
  card.bound('job-1', 40);
  expect([card.partialGangs, card.gangWaits]).toEqual([0, [30]]);
  expect(percentiles(card.podWaits)).toEqual({ p50: 5, p90: 30, p99: 30, max: 30 });
});
