import { expect, test } from 'vitest';
import { withoutWrites } from '../../src/cli/dry-run.js';
import { silentLog } from '../../src/runtime/log.js';
import { gang, pod } from '../support/objects.js';
import {
  claiming,
  ClaimWorld,
  deviceClaim,
  DRIVER,
  from,
  gpus,
  mounting,
  nodes,
  relaying,
  slice,
  storageClass,
  template,
  times,
  volume,
  volumeClaim,
} from './objects.js';

const NO_REPLY = { ok: false, status: 0, message: 'no reply' };
const REFUSED = { ok: false, status: 403, message: 'denied' };
const pairs = (size) => [
  nodes(2),
  slice('n0', 2),
  slice('n1', 2),
  template('pair', gpus(2)),
  gang('job', size, { each: from('pair') }),
];
const ALL = ['n0/d0', 'n0/d1', 'n1/d0', 'n1/d1'];

test('a late watch does not give a device twice', async () => {
  const held = [];
  const world = new ClaimWorld(
    nodes(1),
    slice('n0', 1),
    deviceClaim('a', gpus(1)),
    deviceClaim('b', gpus(1)),
    pod('p', claiming('a')),
  );
  await world.start({ wrap: relaying('resourceClaim', (event) => held.push(event)) });
  await world.add(pod('q', claiming('b'))).settle();
  for (const event of held) {
    event();
    await world.settle();
    expect([world.where('p'), world.allocated()]).toEqual([['n0'], ['n0/d0']]);
  }
});

test('a late watch does not give a volume twice', async () => {
  const world = new ClaimWorld(
    nodes(1),
    storageClass(),
    volume('only', 'n0'),
    volumeClaim('a'),
    volumeClaim('b'),
    pod('p', mounting('a')),
  );
  await world.start({ wrap: relaying('volume', () => {}) });
  await world.add(pod('q', mounting('b'))).settle();
  expect([world.where('p'), world.why('q').reason]).toEqual([['n0'], 'Unschedulable']);
});

test('lost replies cost only time', async () => {
  const wrap = (api) => ({ ...api, update: (...args) => api.update(...args).then(() => NO_REPLY) });
  const world = await new ClaimWorld(pairs(2)).start({ wrap });
  expect([world.where('job'), world.allocated()]).toEqual([['n0', 'n1'], ALL]);
});

test('a write that may yet land keeps its device', async () => {
  const late = [];
  const wrap = (api) => ({
    ...api,
    update(kind, object, options) {
      if (object.metadata.name !== 'a' || (late.length === 0 && !options)) return api.update(kind, object, options);
      late.push(() => api.update(kind, object, options));
      return Promise.resolve(NO_REPLY);
    },
  });
  const world = new ClaimWorld(
    nodes(1),
    slice('n0', 1),
    deviceClaim('a', gpus(1)),
    deviceClaim('b', gpus(1)),
    pod('p', claiming('a')),
    pod('q', claiming('b')),
  );
  await world.start({ wrap, settleMs: 60_000 });
  await late[0]();
  expect((await world.settle()).allocated()).toEqual(['n0/d0']);
});

test.each([
  ['a bind', (api) => ({ ...api, bind: () => Promise.resolve(REFUSED) })],
  [
    'one allocation',
    (api) => ({
      ...api,
      update: (kind, object, options) =>
        options && object.metadata.name === 'job-1-own' ? Promise.resolve(REFUSED) : api.update(kind, object, options),
    }),
  ],
])('a gang gives back its devices when %s is refused', async (_, wrap) => {
  const world = await new ClaimWorld(pairs(2)).start({ wrap, settleMs: 500 });
  expect([world.where('job'), world.allocated(), world.why('job').message]).toEqual([
    [],
    [],
    expect.stringContaining('denied'),
  ]);
  expect(world.cluster.objects('resourceClaim').flatMap(({ metadata }) => metadata.finalizers ?? [])).toEqual([]);
});

async function crashedBeforeBinding() {
  const world = await new ClaimWorld(pairs(2)).start({
    wrap: (api) => ({ ...api, bind: () => new Promise(() => {}) }),
  });
  world.crash();
  expect(world.allocated()).toEqual(ALL);
  return world;
}

test('a new leader uses the allocations that it finds', async () => {
  const world = await crashedBeforeBinding();
  const before = world.cluster.objects('resourceClaim');
  await world.start();
  expect([world.where('job'), world.cluster.objects('resourceClaim')]).toEqual([['n0', 'n1'], before]);
});

test.each([
  ['has lost a member', (world) => world.remove('job-1')],
  ['has lost its room', (world) => world.cluster.delete({ kind: 'node', name: 'n1' })],
])('a new leader frees the devices of a gang that %s', async (_, spoil) => {
  const world = await crashedBeforeBinding();
  spoil(world);
  await world.start();
  expect(world.allocated()).toEqual([]);
  expect((await world.add(pod('other', from('pair'))).settle()).where('other')).toHaveLength(1);
});

test('an unreserved allocation that keeps a pod out is cleared', async () => {
  const allocation = {
    devices: { results: [{ request: 'gpus', driver: DRIVER, pool: 'gone', device: 'd0' }] },
    nodeSelector: {
      nodeSelectorTerms: [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: ['gone'] }] }],
    },
  };
  const world = await new ClaimWorld(
    nodes(1),
    slice('n0', 1),
    deviceClaim('c', gpus(1), { status: { allocation } }),
    pod('p', claiming('c')),
  ).start();
  expect([world.where('p'), world.allocated()]).toEqual([['n0'], ['n0/d0']]);
});

test.each(times(6, (writes) => writes))('a crash after %i writes leaves nothing stuck', async (writes) => {
  const job = gang('job', 0, { minimum: 2 });
  const members = times(2, (index) =>
    job.member(index, { spec: { ...from('pair').spec, ...mounting(`v${index}`).spec } }),
  );
  const storage = times(2, (index) => [volume(`pv${index}`, `n${index}`), volumeClaim(`v${index}`)]);
  const world = new ClaimWorld(pairs(0), storageClass(), storage, job, members);
  let left = writes;
  await world.start({
    wrap: (api) => ({ ...api, update: (...args) => (left-- === 0 && world.crash(), api.update(...args)) }),
  });
  await world.start();
  expect([world.where('job'), world.allocated()]).toEqual([['n0', 'n1'], ALL]);
});

test('a dry run that would give back devices comes to rest', async () => {
  const world = await crashedBeforeBinding();
  world.cluster.delete({ kind: 'node', name: 'n1' });
  await world.start({ wrap: (api) => withoutWrites(api, silentLog) });
  expect(world.allocated()).toEqual(ALL);
});
