import { expect, test } from 'vitest';
import { FILTERS } from '../../src/model/settings.js';
import { forbidding } from '../claims/objects.js';
import { gang, node, object, pod, ZONE } from '../support/objects.js';
import { World } from '../support/world.js';

const labels = { app: 'db' };
const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'StatefulSet', name: 'db', uid: 'db', controller: true }];
const rule = { topologyKey: ZONE, maxSkew: 1, hard: true, minDomains: 1, honorsAffinity: true, honorsTaints: false };
const profiles = [{ defaultSpread: [rule] }];
const zoned = node('n', { labels: { [ZONE]: 'a' } });
const service = (selector) => object('service', 'db', { spec: { selector } });
const statefulSet = object('statefulSet', 'db', { spec: { selector: { matchLabels: labels } } });
const topologySpreadConstraints = [{ topologyKey: ZONE, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' }];

test.each([
  { kind: 'service', wantWaiting: ['labelled', 'owned'] },
  { kind: 'statefulSet', wantWaiting: ['owned'] },
  { kind: 'replicaSet', wantWaiting: [] },
])('a forbidden $kind holds up only the pods that depend on it', async ({ kind, wantWaiting }) => {
  const pods = [
    pod('bare'),
    pod('labelled', { labels }),
    pod('owned', { labels, ownerReferences }),
    pod('explicit', { labels, ownerReferences, spec: { topologySpreadConstraints } }),
  ];
  const world = await new World(zoned, pods).start({ profiles, wrap: forbidding(kind) });
  expect(pods.map(({ metadata }) => metadata.name).filter((name) => world.why(name))).toEqual(wantWaiting);
  const message = `a default spread constraint may apply, and tutti may not read ${kind.toLowerCase()}s`;
  for (const name of wantWaiting)
    expect(world.why(name)).toMatchObject({ reason: 'SchedulerError', message: expect.stringContaining(message) });
});

test.each([
  { name: 'the built-in defaults', profile: {} },
  { name: 'a default that only scores', profile: { defaultSpread: [{ ...rule, hard: false }] } },
  {
    name: 'a disabled filter',
    profile: { defaultSpread: [rule], filters: new Set(FILTERS.filter((name) => name !== 'PodTopologySpread')) },
  },
])('nobody waits for Services under $name', async ({ profile }) => {
  const world = await new World(zoned, pod('p', { labels })).start({
    profiles: [profile],
    wrap: forbidding('service'),
  });
  expect(world.where('p')).toEqual(['n']);
});

test.each(['service', 'statefulSet'])('a pod starts once a slow %s list arrives, even empty', async (slow) => {
  let answer;
  const wrap = (api) => ({
    ...api,
    watch(kind, sink) {
      if (kind !== slow) return api.watch(kind, sink);
      answer = () => api.watch(kind, sink);
      return { relist() {}, stop() {} };
    },
  });
  const world = await new World(zoned, pod('p', { labels, ownerReferences })).start({ profiles, wrap });
  expect(world.why('p').message).toContain('has not yet been able to read');
  answer();
  await world.settle();
  expect(world.where('p')).toEqual(['n']);
});

test.each([
  { name: 'its Service selects other pods', before: service(labels), after: service({ app: 'web' }) },
  { name: 'its controller loses its selector', before: statefulSet, after: { ...statefulSet, spec: {} } },
])('a parked pod starts when $name', async ({ before, after }) => {
  const world = await new World(node('no-zone'), before, pod('p', { labels, ownerReferences })).start({ profiles });
  expect(world.why('p').reason).toBe('Unschedulable');
  await world.add(after).settle();
  expect(world.where('p')).toEqual(['no-zone']);
});

test('a gang under two hard defaults gets a search, where the best node shuts out its second member', async () => {
  const nodes = Object.entries({ a: 'xp', b: 'xq', c: 'yp' }).map(([name, [zone, rack]]) =>
    node(name, { labels: { [ZONE]: zone, rack } }),
  );
  const world = new World(nodes, service(labels), gang('job', 2, { each: { labels } }));
  await world.start({ profiles: [{ defaultSpread: [rule, { ...rule, topologyKey: 'rack' }] }] });
  expect(world.where('job')).toEqual(['b', 'c']);
});
