import { expect, test } from 'vitest';
import { gang, node, object, pod, ZONE } from '../support/objects.js';
import { World } from '../support/world.js';

const waiters = [
  { name: 'a pod', objects: pod('job', { cpu: 2, gpu: 2 }) },
  { name: 'a gang', objects: gang('job', 2, { each: { cpu: 1, gpu: 1 } }) },
];
test.each(waiters)('$name stops naming a resource that has come free', async ({ objects }) => {
  const spec = { nodeName: 'n' };
  const hogs = [pod('cpus', { cpu: 2, spec }), pod('gpus', { gpu: 2, spec })];
  const world = await new World(node('n', { cpu: 2, gpu: 2 }), hogs, objects).start();
  expect(world.why('job').message).toMatch(/1 Insufficient cpu, 1 Insufficient nvidia.com\/gpu\./);
  await world.remove('gpus').settle();
  expect(world.why('job').message).toMatch(/available: 1 Insufficient cpu\./);
});

test("a pod that asks for a node with two names gets kube-scheduler's words", async () => {
  const matchFields = ['a', 'b'].map((name) => ({ key: 'metadata.name', operator: 'In', values: [name] }));
  const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchFields }] } };
  const world = await new World(node('a'), node('b'), pod('p', { spec: { affinity: { nodeAffinity } } })).start();
  expect(world.why('p').message).toMatch(/^0\/2 nodes are available: pod affinity terms conflict\./);
});

test.each([
  { apiVersion: 'apps/v1', want: [] },
  { apiVersion: 'apps.kruise.io/v1beta1', want: ['no-zone'] },
])('only a built-in controller brings default constraints: $apiVersion', async ({ apiVersion, want }) => {
  const labels = { app: 'db' };
  const ownerReferences = [{ apiVersion, kind: 'StatefulSet', name: 'db', uid: 'db', controller: true }];
  const rule = { topologyKey: ZONE, maxSkew: 1, hard: true, minDomains: 1, honorsAffinity: true, honorsTaints: false };
  const world = await new World(
    node('no-zone'),
    object('statefulSet', 'db', { spec: { selector: { matchLabels: labels } } }),
    pod('p', { labels, ownerReferences }),
  ).start({ profiles: [{ defaultSpread: [rule] }] });
  expect(world.where('p')).toEqual(want);
});

test('a member with a malformed minimum waits, and its sound peers start without it', async () => {
  const job = gang('job', 2, { dialect: 'koordinator' });
  const bad = job.member('bad', { annotations: { 'gang.scheduling.koordinator.sh/min-available': 'two' } });
  const world = await new World(node('n'), bad, job.pods[0]).start();
  expect([world.where('job'), world.why('job').message]).toEqual([[], expect.stringMatching(/min-available is "two"/)]);
  await world.add(job.pods[1]).settle();
  expect([world.where('job'), world.why('job-bad').reason]).toEqual([['n', 'n'], 'Invalid']);
});

test('a member that no node is large enough for is named, although its peers lack room too', async () => {
  const job = gang('job', 2, { minimum: 3, each: { gpu: 8 } });
  const world = await new World(node('n', { gpu: 8 }), job, job.member('large', { gpu: 0, cpu: 9 })).start();
  expect(world.why('job').message).toMatch(/no node is large enough: job-large needs 9 cpu/);
});

test('a large node that a gang may not use does not hide that its own are too small', async () => {
  const labels = { pool: 'a' };
  const job = gang('job', 2, { each: { cpu: 9, spec: { nodeSelector: labels } } });
  const world = await new World(node('small', { labels }), node('elsewhere', { cpu: 64 }), job).start();
  expect(world.why('job').message).toMatch(/no node is large enough among .* needs 9 cpu, .* is 8\. .*selector/);
  await world.add(node('large', { cpu: 9, labels })).settle();
  expect(world.why('job').message).toMatch(/1 of the 2 members/);
});

test('a gang whose members never stop coming is told why it waits, but not for each of them', async () => {
  const job = gang('job', 0, { dialect: 'labels', minimum: 1000 });
  const world = await new World(node('n')).start();
  const messages = new Set();
  for (let index = 0; index < 100; index++) {
    await world.add(job.member(index)).settle(300);
    messages.add(world.why('job-0')?.message);
  }
  expect([...messages].map((message) => message && /\d+ of the 1000/.exec(message)[0])).toEqual([
    undefined,
    ...[17, 34, 67].map((count) => `${count} of the 1000`),
  ]);
});
