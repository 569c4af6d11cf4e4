// Plays one scene in real time, and prints a ChangeSample. Its arguments are a build's folder, the scene, nodes and a seed.
import assert from 'node:assert/strict';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { systemClock as clock } from '../../dist/runtime/clock.js';
import { silentLog as log } from '../../dist/runtime/log.js';
import { blindObserver as observer } from '../../dist/runtime/observer.js';
import { EmbeddedCluster } from '../../dist/sim/cluster.js';
import { node, pod } from '../../test/support/objects.js';
import { seeded } from '../../test/support/random.js';
import { type Scene, SCENES, type SceneName } from './change-scenes.js';

export interface ChangeSample {
  /** The CPU of the scheduler and the embedded cluster, for each change. */
  readonly seconds: number;
  readonly longestStallMs: number;
  /** The longest that a pod which always has room waited, when it arrived just after a change. */
  readonly bystanderMs: number;
}

const QUIET_MS = 25;
const BYSTANDERS = 3;
const [root, name, nodes, seed] = process.argv.slice(2) as [string, SceneName, string, string];
const load = <T>(path: string): Promise<T> => import(pathToFileURL(`${root}/dist/${path}.js`).href) as Promise<T>;
const { Scheduler } = await load<typeof import('../../dist/scheduler.js')>('scheduler');
const { Engine } = await load<typeof import('../../dist/engine/engine.js')>('engine/engine');
const { defaultSettings } = await load<typeof import('../../dist/model/settings.js')>('model/settings');

async function untilQuiet(pauses = 1): Promise<void> {
  for (let quiet = 0; quiet < pauses;) {
    const before = performance.eventLoopUtilization();
    await sleep(QUIET_MS);
    quiet = performance.eventLoopUtilization(before).utilization < 0.1 ? quiet + 1 : 0;
  }
}

const scene: Scene = SCENES[name](Number(nodes), seeded(Number(seed)));
const cluster = new EmbeddedCluster(clock);
const aside = node('aside', { labels: { pool: 'aside' }, spec: { taints: [{ key: 'aside', effect: 'NoSchedule' }] } });
for (const object of [...scene.objects, aside]) cluster.apply(object);
const engine = new Engine({ workers: 0 });
const scheduler = new Scheduler({
  api: cluster.connect(),
  clock,
  engine,
  log,
  observer,
  settings: defaultSettings(),
  host: 'bench',
});
void scheduler.failed.then(assert.ifError);
scheduler.lead();
await untilQuiet(40);

async function bystander(index: number): Promise<number> {
  const spec = { nodeSelector: { pool: 'aside' }, tolerations: [{ key: 'aside', operator: 'Exists' }] };
  const target = { kind: 'pod', namespace: 'aside', name: `bystander-${index}` } as const;
  const dueAt = performance.now() + 1;
  await sleep(1);
  cluster.apply(pod(target.name, { namespace: target.namespace, spec }));
  while (!(cluster.get(target)!.spec as { nodeName?: string }).nodeName) await sleep(1);
  return performance.now() - dueAt;
}

const { batch = 1 } = scene;
const timed = scene.changes - BYSTANDERS;
const stalls = monitorEventLoopDelay({ resolution: 10 });
stalls.enable();
const began = process.cpuUsage();
for (let index = 0; index < timed; index++) {
  scene.change(cluster, index);
  await ((index + 1) % batch === 0 || index + 1 === timed ? untilQuiet() : sleep(1));
}
const { user, system } = process.cpuUsage(began);

let bystanderMs = 0;
for (let index = timed; index < scene.changes; index++) {
  scene.change(cluster, index);
  bystanderMs = Math.max(bystanderMs, await bystander(index));
  await untilQuiet();
}
const sample: ChangeSample = { seconds: (user + system) / 1e6 / timed, longestStallMs: stalls.max / 1e6, bystanderMs };
console.log(JSON.stringify(sample));
process.exit();
