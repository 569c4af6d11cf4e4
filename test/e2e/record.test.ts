import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { readTrace } from '../../src/sim/trace/csv.js';
import { findBinaries } from '../support/control-plane.js';
import { BINARY, eventually, liveCluster } from '../support/live.js';
import { gang, node, pod } from '../support/objects.js';

test.skipIf(!findBinaries())('record writes a trace of what another scheduler runs', async () => {
  const cluster = await liveCluster();
  const bound = { nodeName: 'n', schedulerName: 'other' };
  await cluster.create(
    node('n', { gpu: 8 }),
    pod('web', { cpu: 1, spec: bound }),
    pod('stays', { gpu: 1, spec: bound }),
  );
  const child = spawn(process.execPath, [BINARY, 'record', '--kubeconfig', cluster.kubeconfig]);
  onTestFinished(() => void child.kill('SIGKILL'));
  let csv = '';
  child.stdout.on('data', (chunk) => (csv += chunk));
  await eventually(() => expect(csv).toContain('job,'));

  const job = gang('train', 2, { dialect: 'labels', each: { gpu: 2, spec: { ...bound, activeDeadlineSeconds: 900 } } });
  await cluster.create(job.pods);
  for (const name of ['train-0', 'train-1'])
    await cluster.request('PATCH', `/api/v1/namespaces/default/pods/${name}/status`, {
      status: { phase: 'Succeeded' },
    });
  await eventually(() => expect(csv).toContain('train'));
  child.kill('SIGINT');
  expect(await once(child, 'close')).toEqual([0, null]);
  expect(readTrace(Buffer.from(csv), 'recorded').sort((a, b) => b.gpus - a.gpus)).toMatchObject([
    { job: 'default/train', gpus: 4, limit_s: 900 },
    { job: 'default/stays', gpus: 1, limit_s: undefined },
  ]);
});
