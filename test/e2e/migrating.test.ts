// The commands of docs/migrating.md, as they stand there. No kubelet runs, so the test starts the chart's Deployment itself.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parseManifests } from '../../src/sim/input/manifests.js';
import { teamJob } from '../support/busy.js';
import { findBinaries } from '../support/control-plane.js';
import { BINARY, eventually, liveCluster, scratchFolder } from '../support/live.js';
import { node, object } from '../support/objects.js';
import { findHelm } from '../support/programs.js';

const helm = findHelm();
const section = /^## From Volcano\n([^]*?)^## /m.exec(fs.readFileSync('docs/migrating.md', 'utf8'))[1];
const blocks = Array.from(section.matchAll(/```sh\n([^]*?)```/g), ([, block]) => block);

test.skipIf(!helm || !findBinaries())('the way from Volcano and back', async () => {
  const live = await liveCluster();
  await live.install('volcanoGroup', 'volcanoQueue');
  const labels = { app: 'volcano' };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'main', image: 'volcano' }] } };
  const metadata = { namespace: 'volcano-system', name: 'volcano-scheduler' };
  await live.create(object('namespace', 'volcano-system'), node('n', { gpu: 16 }));
  await live.request('PATCH', '/api/v1/nodes/n', { spec: { taints: null } });
  await live.create(
    parseManifests(fs.readFileSync('examples/migrate/volcano.yaml')).slice(0, 2),
    { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { selector: { matchLabels: labels }, template } },
    teamJob('train', 'research', 2, [undefined, undefined]),
  );

  const home = scratchFolder();
  fs.mkdirSync(path.join(home, '.kube'));
  fs.copyFileSync(live.kubeconfig, path.join(home, '.kube', 'config'));
  fs.symlinkSync(path.resolve('deploy'), path.join(home, 'deploy'));
  fs.symlinkSync(BINARY, path.join(home, 'tutti'));
  const folders = [
    home,
    ...[process.execPath, live.binary('kubectl'), helm].map((program) => path.dirname(program)),
    process.env.PATH,
  ];
  const options = { cwd: home, env: { HOME: home, KUBECONFIG: live.kubeconfig, PATH: folders.join(path.delimiter) } };
  const run = (block) => execFileSync('bash', ['-ec', block], { ...options, encoding: 'utf8', stdio: 'pipe' });
  const volcanoReplicas = async () =>
    (await live.request('GET', '/apis/apps/v1/namespaces/volcano-system/deployments/volcano-scheduler')).spec.replicas;
  const [survey, preview, shadow, change, back, ...others] = blocks;
  expect(others).toEqual([]);

  run(survey);
  expect(run(preview)).toMatch(/Starts\n.*\n +default\/train +2/);

  const dryRun = spawn('bash', ['-c', `exec ${shadow}`], options);
  onTestFinished(() => void dryRun.kill('SIGKILL'));
  let log = '';
  dryRun.stderr.on('data', (chunk) => (log += chunk));
  await eventually(() => expect(log).toContain('job="default/train" pods=2'));
  dryRun.kill('SIGINT');
  expect(await once(dryRun, 'close')).toEqual([0, null]);
  expect(log).toMatch(/"Final verdict of the dry run" onlyTuttiStarts=1 /);
  expect([log.includes('Would patch'), await live.bound()]).toEqual([false, {}]);

  run(change);
  expect(await volcanoReplicas()).toBe(0);
  const { data } = await live.request('GET', '/api/v1/namespaces/tutti-system/configmaps/tutti');
  const { status } = await live.request('POST', '/api/v1/namespaces/tutti-system/serviceaccounts/tutti/token', {
    spec: {},
  });
  fs.writeFileSync(path.join(home, 'installed.yaml'), data['config.yaml']);
  const tutti = live.tutti(`--config=${home}/installed.yaml`, `--kubeconfig=${live.writeKubeconfig(status.token)}`);
  await eventually(async () => expect(await live.bound(), tutti.log).toEqual({ 'train-0': 'n', 'train-1': 'n' }));
  expect(run('tutti jobs')).toMatch(/train +research +0 +running/);

  tutti.kill('SIGTERM');
  await tutti.exited;
  run(back);
  expect([await volcanoReplicas(), await live.bound()]).toEqual([1, { 'train-0': 'n', 'train-1': 'n' }]);
  await expect(live.request('GET', '/apis/apps/v1/namespaces/tutti-system/deployments/tutti')).rejects.toThrow();
});
