// `tutti explain` and `tutti ui` as processes, on a real API server.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { findBinaries, startControlPlane } from '../support/control-plane.js';
import { gang, node } from '../support/objects.js';

const MAIN = path.resolve('dist/cli/main.js');
const PODS = '/api/v1/namespaces/default/pods';
const PATIENCE = { timeout: 60_000, interval: 100 };

describe.skipIf(!findBinaries())('looking at a live cluster', () => {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), 'tutti-home-'));
  let plane;
  const run = (program, args, KUBECONFIG = plane.kubeconfig) =>
    new Promise((resolve) => {
      const env = { HOME: home, KUBECONFIG, PATH: [home, path.dirname(process.execPath)].join(path.delimiter) };
      execFile(program, args, { env }, (error, stdout, stderr) =>
        resolve({ status: error?.code ?? 0, stdout, stderr }),
      );
    });
  const tutti = (args, kubeconfig) => run(process.execPath, [MAIN, ...args], kubeconfig);
  async function addNode(name) {
    await plane.request('POST', '/api/v1/nodes', node(name));
    await plane.request('PATCH', `/api/v1/nodes/${name}`, { spec: { taints: null } });
  }

  beforeAll(async () => {
    plane = await startControlPlane();
    await addNode('first');
    for (const pod of gang('job', 3, { dialect: 'labels', each: { cpu: 8 } }).pods)
      await plane.request('POST', PODS, pod);
  });
  afterAll(async () => {
    await plane?.stop();
    fs.rmSync(home, { recursive: true });
  });

  test('explain answers, as a kubectl plugin too, and writes nothing', async () => {
    const before = (await plane.request('GET', PODS)).items;
    const json = await tutti(['explain', 'gang/job', '-o', 'json', '--kubeconfig', plane.kubeconfig], 'none');
    expect(JSON.parse(json.stdout)).toMatchObject({
      formatVersion: 1,
      fit: { members: 3, fitting: 1, turnedAway: [{ rule: 'Insufficient cpu', nodes: 1 }] },
      remedy: { nodes: { count: 2, like: 'first' } },
      notes: [],
    });

    fs.symlinkSync(MAIN, path.join(home, 'kubectl-tutti'));
    const text = await run(plane.binary('kubectl'), ['tutti', 'explain', 'pod', 'job-1', '-n', 'default']);
    expect(text).toMatchObject({ status: 0, stdout: expect.stringContaining('2 more nodes like first'), stderr: '' });
    expect(text.stdout).not.toContain('\x1b');
    const bare = await run(plane.binary('kubectl'), ['tutti']);
    expect(bare).toMatchObject({ status: 2, stderr: expect.stringMatching(/^Usage: kubectl tutti/) });
    expect((await plane.request('GET', PODS)).items).toEqual(before);
  });

  test('each failure is one line, with its exit code', async () => {
    const cases = [
      [['explain', 'pod/none'], plane.kubeconfig, 1, 'there is no pod none'],
      [['explain', 'job'], plane.kubeconfig, 2, 'expected KIND/NAME'],
      [['explain', 'pod/job-0'], '', 1, path.join(home, '.kube', 'config')],
      [['explain', 'pod/job-0', '--context', 'none'], plane.kubeconfig, 1, 'no context named "none"'],
      [['explain', 'pod/job-0'], plane.writeKubeconfig('wrong'), 1, 'cannot list'],
      [['ui', '--port', new URL(plane.url).port], plane.kubeconfig, 1, 'EADDRINUSE'],
    ];
    for (const [args, kubeconfig, status, cause] of cases) {
      const result = await tutti(args, kubeconfig);
      expect(result).toMatchObject({ status, stdout: '' });
      expect(result.stderr.trimEnd().split('\n')).toEqual([expect.stringContaining(cause)]);
    }
  });

  test('ui serves a simulation of files', async () => {
    const ui = spawn(process.execPath, [MAIN, 'ui', 'examples/queues', '--port', '0']);
    onTestFinished(() => void ui.kill('SIGKILL'));
    const [url] = /http:\S+/.exec(await once(ui.stdout, 'data'));
    expect(await (await fetch(url)).text()).toContain('"name":"tutorial"');
  });

  test('ui sends the cluster, and then its changes', async () => {
    const ui = spawn(process.execPath, [MAIN, 'ui', '--port', '0', '--kubeconfig', plane.kubeconfig]);
    onTestFinished(() => void ui.kill('SIGKILL'));
    const [url] = /http:\S+/.exec(await once(ui.stdout, 'data'));
    expect(await (await fetch(url)).text()).toContain("default-src 'none'");

    let events = '';
    const { body } = await fetch(`${url}events`);
    const reading = body
      .pipeTo(new WritableStream({ write: (chunk) => void (events += Buffer.from(chunk)) }))
      .catch(() => {});
    await expect.poll(() => events, PATIENCE).toContain('1 of the 3 members');
    await addNode('second');
    await expect.poll(() => events, PATIENCE).toContain('2 of the 3 members');
    ui.kill('SIGINT');
    expect(await once(ui, 'exit')).toEqual([0, null]);
    await reading;
  });
});
