// The built binary as a process, on a real API server.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import https from 'node:https';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { findBinaries, startControlPlane } from '../support/control-plane.js';

const PATIENCE = { timeout: 60_000, interval: 100 };
const PODS = '/api/v1/namespaces/default/pods';
const LEASES = '/apis/coordination.k8s.io/v1/namespaces/default/leases';

async function takePort() {
  const server = net.createServer().listen(0, '127.0.0.1').unref();
  await once(server, 'listening');
  return { port: server.address().port, free: () => once(server.close(), 'close') };
}

describe.skipIf(!findBinaries())('the scheduler process', () => {
  let plane;
  beforeAll(async () => {
    plane = await startControlPlane();
    const room = { cpu: '4', memory: '8Gi', pods: '10' };
    await plane.request('POST', '/api/v1/nodes', { metadata: { name: 'n' }, status: { allocatable: room } });
  });
  afterAll(() => plane?.stop());

  const addPod = (name) =>
    plane.request('POST', PODS, { metadata: { name }, spec: { containers: [{ name: 'c', image: 'none' }] } });
  const holder = (name) =>
    plane.request('GET', `${LEASES}/${name}`).then(
      ({ spec }) => spec.holderIdentity,
      () => undefined,
    );

  function start(lease, ...flags) {
    const usual = [
      `--kubeconfig=${plane.kubeconfig}`,
      '--secure-port=0',
      '--bind-address=127.0.0.1',
      '--leader-elect-resource-namespace=default',
      `--leader-elect-resource-name=${lease}`,
    ];
    const child = spawn(process.execPath, ['dist/cli/main.js', ...usual, ...flags], {
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    const tutti = {
      log: '',
      kill: (signal) => child.kill(signal),
      exitCode: once(child, 'close').then(([code]) => code),
    };
    child.stderr.on('data', (chunk) => (tutti.log += chunk));
    onTestFinished(async () => void (child.kill('SIGKILL'), await tutti.exitCode));
    return tutti;
  }

  test('a dry run logs its bind and writes nothing', async () => {
    const before = await addPod('shadowed');
    const tutti = start('dry', '--dry-run', '-v=2');
    await expect.poll(() => tutti.log, PATIENCE).toContain('"Would bind" pod="default/shadowed" node="n"');
    tutti.kill('SIGTERM');
    expect(await tutti.exitCode).toBe(0);
    expect(await plane.request('GET', `${PODS}/shadowed`)).toEqual(before);
    // The API server writes events of its own, about its Service.
    const events = await plane.request(
      'GET',
      '/api/v1/namespaces/default/events?fieldSelector=involvedObject.kind=Pod',
    );
    expect(events.items).toEqual([]);
    expect(await holder('dry')).toBeUndefined();
  });

  test('a standby is ready, guards its metrics, and takes over on SIGTERM', async () => {
    const leader = start('shared');
    await expect.poll(() => holder('shared'), PATIENCE).toBeTruthy();
    const { port, free } = await takePort();
    await free();
    start(
      'shared',
      `--secure-port=${port}`,
      `--authentication-kubeconfig=${plane.kubeconfig}`,
      `--authorization-kubeconfig=${plane.kubeconfig}`,
    );
    async function get(path, token) {
      const headers = token ? { authorization: `Bearer ${token}` } : {};
      const [response] = await once(
        https.get({ host: '127.0.0.1', port, path, headers, rejectUnauthorized: false }),
        'response',
      );
      return `${response.statusCode} ${await text(response)}`;
    }

    await expect.poll(() => get('/readyz'), PATIENCE).toBe('200 ok');
    expect(await get('/metrics')).toBe('403 Forbidden');
    expect(await get('/metrics', 'forged')).toBe('401 Unauthorized');
    expect(await get('/metrics', plane.schedulerToken)).toBe('403 Forbidden');
    expect(await get('/metrics', plane.adminToken)).toContain('leader_election_master_status{name="shared"} 0');

    leader.kill('SIGTERM');
    expect(await leader.exitCode).toBe(0);
    await addPod('after');
    await expect.poll(() => get('/metrics', plane.adminToken), PATIENCE).toMatch(/attempts_total.*"scheduled"} [1-9]/);
  });

  test('a leader that loses its lease exits 1', async () => {
    const tutti = start('taken');
    await expect.poll(() => holder('taken'), PATIENCE).toBeTruthy();
    await plane.request('PATCH', `${LEASES}/taken`, { spec: { holderIdentity: 'another' } });
    expect(await tutti.exitCode).toBe(1);
  });

  test('a port in use stops the start before the lease is taken', async () => {
    const { port, free } = await takePort();
    onTestFinished(free);
    const tutti = start('unused', `--secure-port=${port}`);
    expect(await tutti.exitCode).toBe(1);
    expect(tutti.log).toMatch(/^tutti: cannot serve on --secure-port=\d+: .*EADDRINUSE/m);
    expect(await holder('unused')).toBeUndefined();
  });
});
