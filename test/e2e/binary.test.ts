import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { CONFIG_TYPE } from '../../src/cli/config/config.js';
import { findBinaries } from '../support/control-plane.js';
import { BINARY, eventually, liveCluster, scratchFolder } from '../support/live.js';
import { gang, node, pod, ZONE } from '../support/objects.js';
import { seeded } from '../support/random.js';

const range = (count) => Array.from({ length: count }, (_, index) => index);
const annotated = (name, size, options) => gang(name, size, { dialect: 'koordinator', ...options }).pods;

describe.skipIf(!findBinaries())('the built binary', () => {
  test('binds a gang whole, with a ring of records, once it fits, and exits 0 on SIGTERM', async () => {
    const live = await liveCluster();
    await live.create(node('n0', { gpu: 2 }), annotated('job', 3, { each: { gpu: 1 } }));
    const tutti = live.tutti();
    await eventually(async () => {
      const messages = (await live.pods()).map(({ status }) => status.conditions?.[0].message);
      expect(messages).toEqual(Array(3).fill(expect.stringMatching(/2 of the 3 members/)));
    });
    expect(await live.bound()).toEqual({});

    await live.create(node('n1', { gpu: 1 }));
    await eventually(async () => expect(Object.values(await live.bound()).sort()).toEqual(['n0', 'n0', 'n1']));
    for (const { metadata } of await live.pods())
      expect(metadata.annotations['tutti.scheduler/commit']).toContain(metadata.uid);
    tutti.kill('SIGTERM');
    expect(await tutti.exited).toEqual([0, null]);
  });

  test('sends a large batch to its workers, and places it as it would without them', async () => {
    const live = await liveCluster();
    await live.create(
      range(4000).map((index) => node(`n${index}`, { cpu: 4 + (index % 13) })),
      range(128).map((index) => pod(`p${index}`, { cpu: `${100 + 17 * index}m` })),
    );
    // The default scores are ranked by blocks, which takes less time than a hop to a worker.
    const config = path.join(scratchFolder(), 'config.json');
    const shape = [
      { utilization: 0, score: 10 },
      { utilization: 100, score: 0 },
    ];
    const scoringStrategy = { type: 'RequestedToCapacityRatio', requestedToCapacityRatio: { shape } };
    const profiles = [{ pluginConfig: [{ name: 'NodeResourcesFit', args: { scoringStrategy } }] }];
    fs.writeFileSync(config, JSON.stringify({ ...CONFIG_TYPE, clientConnection: { qps: -1 }, profiles }));
    const wanted = await simulated(live, 'nodes,pods', 'json', `--config=${config}`);
    const tutti = live.tutti('--workers=2', '-v=4', `--config=${config}`);
    await eventually(async () => expect(await live.bound()).toEqual(wanted));
    expect(Object.keys(wanted)).toHaveLength(128);
    expect(tutti.log).toMatch(/"Sent a batch to the workers" calls=64 tasks=2/);
  });

  test('makes the placements that simulate gives for a kubectl dump', async () => {
    const live = await liveCluster();
    const random = seeded(8);
    const spread = (app) => [
      { maxSkew: 1, topologyKey: ZONE, whenUnsatisfiable: 'DoNotSchedule', labelSelector: { matchLabels: { app } } },
    ];
    await live.create(
      range(12).map((index) =>
        node(`n${index}`, {
          cpu: random.pick([16, 32]),
          gpu: random.pick([0, 8]),
          labels: { [ZONE]: `z${index % 3}` },
        }),
      ),
      range(6).map((index) =>
        annotated(`job${index}`, 2 + random.below(5), { each: { cpu: 2, gpu: random.pick([2, 4]) } }),
      ),
      range(30).map((index) =>
        pod(`web${index}`, {
          cpu: random.pick([1, 3]),
          labels: { app: 'web' },
          spec: { topologySpreadConstraints: spread('web') },
        }),
      ),
    );
    const wanted = await simulated(live, 'nodes,pods', 'yaml');
    expect(Object.keys(wanted).length).toBeGreaterThan(30);
    live.tutti();
    await eventually(async () => expect((await live.pods()).filter(({ status }) => !status.conditions)).toEqual([]));
    expect(await live.bound()).toEqual(wanted);
  });
});

async function simulated(live, kinds, format, ...flags) {
  const { minor } = await live.request('GET', '/version');
  const large = { maxBuffer: 2 ** 28, stdio: 'pipe' };
  const input = execFileSync(
    live.binary('kubectl'),
    [`--kubeconfig=${live.kubeconfig}`, '--cache-dir=', 'get', kinds, '-A', '-o', format],
    large,
  );
  const { placements } = JSON.parse(
    execFileSync(
      process.execPath,
      [BINARY, 'simulate', '-', '-o', 'json', `--emulated-version=1.${parseInt(minor)}`, ...flags],
      {
        ...large,
        input,
      },
    ),
  );
  return Object.fromEntries(placements.map(({ name, node }) => [name, node]));
}
