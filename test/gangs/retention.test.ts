import { setTimeout as sleep } from 'node:timers/promises';
import v8 from 'node:v8';
import vm from 'node:vm';
import { expect, test } from 'vitest';
import { Metrics } from '../../src/inspect/metrics.js';
import { defaultProfile } from '../../src/model/settings.js';
import { DIALECTS, gang, HOSTNAME, node } from '../support/objects.js';
import { World } from '../support/world.js';

v8.setFlagsFromString('--expose-gc');
const collect = vm.runInNewContext('gc');
const BATCH = 100;

/** Each has a name, a shape and a selector of its own, and some must wait or are never whole. */
function shortLived(index) {
  const app = `job${index}`;
  const term = { labelSelector: { matchLabels: { app } }, topologyKey: HOSTNAME };
  const spec = {
    restartPolicy: 'Never',
    affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } },
  };
  const each = { gpu: 1, memory: `${1000 + index}Ki`, labels: { app }, spec };
  return gang(app, 2, { dialect: DIALECTS[index % DIALECTS.length], minimum: index % 10 === 0 ? 3 : 2, each });
}

test('20,000 short-lived gangs leave no more behind than 2,000', { timeout: 300_000 }, async () => {
  const metrics = new Metrics([defaultProfile()]);
  const world = await new World(Array.from({ length: 20 }, (_, index) => node(`n${index}`, { gpu: 8 }))).start({
    observer: metrics,
  });
  metrics.follow({ scheduler: world.scheduler, lease: undefined });
  let made = 0;
  async function retainedAfter(gangs) {
    for (; made < gangs; made += BATCH) {
      const batch = Array.from({ length: BATCH }, (_, index) => shortLived(made + index));
      await world.add(batch).settle(1000);
      expect(world.cluster.objects('pod').filter(({ spec }) => spec.nodeName)).toHaveLength(160);
      for (const { pods, group, groupKind } of batch) {
        for (const { metadata } of pods) world.cluster.finishDeletion({ kind: 'pod', ...metadata });
        if (group) world.cluster.delete({ kind: groupKind, ...group.metadata });
      }
      await world.settle(1000);
    }
    await world.settle(3_600_000);
    // Weak tables are swept in a later turn of the event loop.
    for (let turn = 0; turn < 3; turn++) await sleep(20, collect());
    const [text] = await Promise.all([metrics.render(), world.settle(1)]);
    const bytes = process.memoryUsage().heapUsed + world.scheduler.cache.engine.heap.u8.length;
    return { bytes, series: text.split('\n').filter((line) => /^[a-z]/.test(line)).length };
  }

  const early = await retainedAfter(2000);
  const late = await retainedAfter(20_000);
  console.info('retained', { early, late });
  expect(late.series).toBeLessThanOrEqual(1.1 * early.series);
  expect(late.bytes).toBeLessThanOrEqual(1.1 * early.bytes);
});
