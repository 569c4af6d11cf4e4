// Jobs, queues, metrics and what-ifs on a real API server.
import { once } from 'node:events';
import fs from 'node:fs';
import { get } from 'node:https';
import net from 'node:net';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { CONFIG_TYPE } from '../../src/cli/config/config.js';
import { busyCluster, teamJob } from '../support/busy.js';
import { findBinaries } from '../support/control-plane.js';
import { eventually, liveCluster, scratchFolder } from '../support/live.js';
import { GPU, object } from '../support/objects.js';

async function busy() {
  const live = await liveCluster();
  await live.install('volcanoGroup', 'volcanoQueue');
  await live.create(object('namespace', 'shop'));
  await live.create(busyCluster());
  for (const at of [0, 1, 2, 3, 4]) await live.request('PATCH', `/api/v1/nodes/gpu-${at}`, { spec: { taints: null } });
  return live;
}

/** A kubeconfig for someone who may read only the pods and groups of the namespace `default`. */
async function teamMember(live) {
  const [apiVersion, metadata] = ['rbac.authorization.k8s.io/v1', { namespace: 'default', name: 'member' }];
  await live.create(
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    {
      apiVersion,
      kind: 'Role',
      metadata,
      rules: [{ apiGroups: ['', 'scheduling.volcano.sh'], resources: ['pods', 'podgroups'], verbs: ['list'] }],
    },
  );
  await live.create({
    apiVersion,
    kind: 'RoleBinding',
    metadata,
    roleRef: { kind: 'Role', name: 'member' },
    subjects: [{ kind: 'ServiceAccount', ...metadata }],
  });
  const { status } = await live.request('POST', '/api/v1/namespaces/default/serviceaccounts/member/token', {
    spec: {},
  });
  return live.writeKubeconfig(status.token);
}

async function freePort() {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

describe.skipIf(!findBinaries())('on a busy cluster', () => {
  test('an operator and a team member see the jobs, and the metrics name the queues', async () => {
    const live = await busy();
    const json = async (args, kubeconfig) =>
      JSON.parse((await live.command([...args, '-o', 'json'], kubeconfig)).stdout);
    const states = ({ jobs }) => Object.fromEntries(jobs.map(({ name, state }) => [name, state]));
    const OWN = { limping: 'short', 'bert-pg': 'waiting', 'huge-1f3': 'waiting', held: 'gated' };

    expect(states(await json(['jobs', '-A']))).toEqual({ ...OWN, ranker: 'running' });
    expect(await json(['jobs', '-A', '--queue', 'product'])).toMatchObject({
      formatVersion: 1,
      jobs: [{ namespace: 'shop', nodes: ['gpu-0', 'gpu-1', 'gpu-2'] }],
    });
    expect((await live.command(['jobs'])).stdout).toMatch(
      /^bert-pg +research +0 +waiting +0\/2 +16 +\d+s +\d +- +\(Unschedulable: needs 16 nvidia.com\/gpu; 8 are free\)$/m,
    );
    expect(states(await json(['jobs', 'pytorchjob/bert']))).toEqual({ 'bert-pg': 'waiting' });
    expect((await live.command(['queues'])).stdout).toMatch(/^product +nvidia.com\/gpu +24 +16 +- +8 +0 +1 running$/m);
    const { stdout } = await live.command(['queues', 'research']);
    expect(stdout).toMatch(/limping[^]*borrowed by\n +queue product, 8 nvidia.com\/gpu above its own: shop\/ranker/);
    expect((await json(['explain', 'queue/research'])).borrowers).toHaveLength(1);
    expect(await live.command(['queues', 'reserch'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('"research"'),
    });

    const port = await freePort();
    live.tutti(
      '--scheduler-name=volcano',
      `--secure-port=${port}`,
      '--bind-address=127.0.0.1',
      '--authorization-always-allow-paths=/metrics',
    );
    await eventually(async () => {
      const [response] = await once(
        get(`https://127.0.0.1:${port}/metrics`, { rejectUnauthorized: false }),
        'response',
      );
      const lines = [
        `tutti_queue_allocated{queue="product",resource="${GPU}"} 24`,
        'tutti_queue_jobs{queue="research",state="waiting"} 2',
        'volcano_queue_weight{queue_name="product"} 1',
      ];
      expect((await text(response)).split('\n')).toEqual(expect.arrayContaining(lines));
    });

    const member = await teamMember(live);
    await eventually(async () => {
      const seen = await json(['jobs'], member);
      expect(states(seen)).toEqual(OWN);
      expect(seen.jobs.filter(({ state }) => state === 'waiting')).toMatchObject([
        { queue: 'research', position: null, message: expect.stringMatching(/^needs 16/) },
        { message: expect.stringContaining('has a cap of 32') },
      ]);
    });
    expect(await json(['explain', 'pytorchjob/bert'], member)).toMatchObject({
      reason: 'Unschedulable',
      line: null,
      notes: expect.arrayContaining([expect.stringContaining('what the scheduler last wrote')]),
    });
    for (const [args, want] of [
      [['jobs', '-A'], 'name one with -n'],
      [['jobs', '-n', 'shop'], 'cannot list pods'],
      [['queues'], 'cannot list'],
    ])
      expect(await live.command(args, member)).toMatchObject({ status: 1, stderr: expect.stringContaining(want) });
  });

  test('a what-if writes nothing, and names the victims that the real change then has', async () => {
    const live = await busy();
    await live.create(['a', 'b'].map((name, at) => ({ ...object('priorityClass', name), value: 100 * (at + 1) })));
    const folder = scratchFolder();
    const write = (name, content) => (
      fs.writeFileSync(path.join(folder, name), JSON.stringify(content)),
      path.join(folder, name)
    );
    const profile = {
      schedulerName: 'volcano',
      pluginConfig: [{ name: 'Tutti', args: { preemption: true, reclaim: true } }],
    };
    const config = `--config=${write('config.json', { ...CONFIG_TYPE, profiles: [profile] })}`;
    // With this share, product borrows nothing, so only the change evicts.
    await live.request('PATCH', '/apis/scheduling.volcano.sh/v1beta1/queues/product', {
      spec: { deserved: { [GPU]: '24' } },
    });
    const change = teamJob('urgent', 'research', 2, [undefined, undefined], {
      group: { spec: { priorityClassName: 'b' } },
    });

    const before = await live.pods();
    const whatIf = async (...args) => (await live.command(['simulate', '--live', config, ...args])).stdout;
    expect(JSON.parse(await whatIf('-o', 'json')).changes).toEqual({ started: [], evicted: [] });
    const file = write('change.json', change);
    expect(await whatIf(file)).toMatch(
      /Starts\n.*\n +default\/urgent +2 +gpu-3, gpu-4[^]*default\/limping +1 +default\/urgent[^]*Still waits[^]*bert-pg/,
    );
    const { evictions } = JSON.parse(await whatIf(file, '-o', 'json'));
    expect(await live.pods()).toEqual(before);

    await live.create(change);
    live.tutti(config);
    const victims = async () =>
      (await live.pods()).filter(({ metadata }) => metadata.deletionTimestamp).map(({ metadata }) => metadata.name);
    await eventually(async () =>
      expect((await live.pods()).filter(({ status }) => status.nominatedNodeName)).toHaveLength(2),
    );
    await eventually(async () => expect(await victims()).toEqual(evictions.map(({ name }) => name)));
  });
});
