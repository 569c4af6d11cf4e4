import { spawnSync } from 'node:child_process';
import yaml from 'js-yaml';
import { expect, test } from 'vitest';
import { planMigration } from '../../src/migrate/migration.js';
import { gang, node, object, pod } from '../support/objects.js';

const migrate = (args, ...objects) =>
  spawnSync(process.execPath, ['dist/cli/main.js', 'migrate', ...args], {
    input: JSON.stringify(objects.flat()),
    encoding: 'utf8',
  });
const configured = (config) => ({
  ...object('configMap', 'volcano'),
  data: { 'volcano-scheduler.conf': yaml.dump(config) },
});
const plugins = (...names) =>
  configured({ tiers: [{ plugins: ['gang', 'predicates', ...names].map((name) => ({ name })) }] });
const findingsOf = (...objects) =>
  planMigration(objects.flat(), undefined).findings.map(({ subject, objects, blocks }) => [subject, objects, blocks]);

test("the output is the chart's values, with the differences as comments", () => {
  const { status, stdout } = migrate(['examples/migrate/volcano.yaml']);
  expect(status).toBe(0);
  expect(yaml.load(stdout)).toMatchObject({
    schedulerName: 'volcano',
    settings: { preemption: true, reclaim: false, packing: 'all' },
    pluginConfig: [{ name: 'NodeResourcesFit', args: { scoringStrategy: { type: 'MostAllocated' } } }],
  });
  expect(stdout).toMatch(/^# +volcano.sh\/cooldown-time \(1 object, such as Pod default\/notebook\)/m);
});

test('what would wait for ever blocks the move, and is counted', () => {
  const fractions = ['0.5', '0.25'].map((fraction) =>
    pod(`p${fraction}`, { annotations: { 'gpu-fraction': fraction }, spec: { schedulerName: 'kai-scheduler' } }),
  );
  const done = {
    ...fractions[0],
    metadata: { ...fractions[0].metadata, name: 'done' },
    status: { phase: 'Succeeded' },
  };
  const { status, stdout, stderr } = migrate(['-', '-o', 'json'], fractions, done);
  expect([status, stderr]).toEqual([3, 'The move is blocked by 1 thing.\n']);
  expect(JSON.parse(stdout)).toMatchObject({
    from: 'kai',
    values: { schedulerName: 'kai-scheduler', settings: { shortGangTimeout: '1m' } },
    findings: [{ subject: 'gpu-fraction', objects: 2, blocks: true }],
  });
});

test('plugins, fields and marks are told apart by whether they block', () => {
  const job = gang('job', 3, {
    dialect: 'volcano',
    each: {
      annotations: { 'volcano.sh/job-name': 'job', 'volcano.sh/novel': 'x' },
      spec: { schedulerName: 'volcano' },
    },
  });
  const queue = object('volcanoQueue', 'q', { spec: { dequeueStrategy: 'fifo' } });
  expect(findingsOf(plugins('tdm', 'our-own', 'usage', 'priority'), job.objects, queue)).toEqual([
    ['plugin our-own', 1, true],
    ['plugin tdm', 1, true],
    ['volcano.sh/novel', 3, false],
    ['Queue spec.dequeueStrategy', 1, false],
    ['plugin proportion or capacity', 1, false],
    ['plugin usage', 1, false],
  ]);
  const bound = pod('p', {
    annotations: { 'scheduling.koordinator.sh/resource-spec': '{}' },
    spec: { schedulerName: 'koord-scheduler' },
  });
  expect(findingsOf(bound)).toEqual([['scheduling.koordinator.sh/resource-spec', 1, true]]);
});

test.each([
  [[node('n')], "found nothing of Volcano's"],
  [
    [{ ...configured({}), data: { 'volcano-scheduler.conf': 'a: [' } }],
    'ConfigMap volcano: volcano-scheduler.conf is not YAML',
  ],
])('bad input is one line (%#)', (objects, want) => {
  expect(migrate(['-'], objects)).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining(want) });
});

test("a live cluster whose Volcano's configuration was not found is not cleared to move", () => {
  const queues = [object('volcanoQueue', 'q')];
  expect([planMigration(queues, undefined, true).blocked, planMigration(queues, undefined).blocked]).toEqual([
    true,
    false,
  ]);
});
