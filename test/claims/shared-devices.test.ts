import { describe, expect, test } from 'vitest';
import { GPU, object, pod } from '../support/objects.js';
import { counts } from '../support/sharing.js';
import { claiming, ClaimWorld, deviceClaim, DRIVER, from, gpus, nodes, slice, template, times } from './objects.js';

const users = (count) => times(count, (at) => pod(`p-${at}`, from('one')));

test('claims consume the capacity of a shared device, rounded up by its policy', async () => {
  const memory = { value: '40Gi', requestPolicy: { default: '20Gi', validRange: { min: '10Gi', step: '10Gi' } } };
  const world = new ClaimWorld(
    nodes(1),
    slice('n0', [{ allowMultipleAllocations: true, capacity: { memory } }]),
    template('one', gpus(1, { capacity: { requests: { memory: '11Gi' } } })),
    users(3),
  );
  await world.start();
  const results = world.cluster
    .objects('resourceClaim')
    .flatMap(({ status }) => status?.allocation?.devices.results ?? []);
  expect(results.map(({ consumedCapacity }) => consumedCapacity)).toEqual([{ memory: '20Gi' }, { memory: '20Gi' }]);
  expect(new Set(results.map(({ shareID }) => shareID)).size).toBe(2);
});

test('partitions draw on the counters of their card', async () => {
  const part = (name, value) => ({ name, consumesCounters: [{ counterSet: 'card', counters: { memory: { value } } }] });
  const spec = { nodeName: 'n0', sharedCounters: [{ name: 'card', counters: { memory: { value: '40Gi' } } }] };
  const world = new ClaimWorld(
    nodes(1),
    slice('n0', [part('a', '20Gi'), part('whole', '40Gi'), part('b', '20Gi')], spec),
    template('one', gpus(1)),
    users(3),
  );
  expect((await world.start()).allocated()).toEqual(['n0/a', 'n0/b']);
});

test('distinctAttribute takes devices that differ', async () => {
  const claim = deviceClaim('c', { ...gpus(2), constraints: [{ distinctAttribute: `${DRIVER}/numa` }] });
  const world = new ClaimWorld(
    nodes(1),
    slice('n0', [{ numa: 0 }, { numa: 0 }, { numa: 1 }]),
    claim,
    pod('p', claiming('c')),
  );
  expect((await world.start()).allocated()).toEqual(['n0/d0', 'n0/d2']);
});

describe('a device with binding conditions', () => {
  const fabric = { bindsToNode: true, bindingConditions: ['Attached'], bindingFailureConditions: ['Broken'] };
  const attaching = () =>
    new ClaimWorld(nodes(1), slice('n0', [fabric]), deviceClaim('c', gpus(1)), pod('p', claiming('c'))).start();
  const report = (world, type) =>
    world.cluster.patch(
      { kind: 'resourceClaim', name: 'c' },
      { status: { devices: [{ driver: DRIVER, pool: 'n0', device: 'd0', conditions: [{ type, status: 'True' }] }] } },
    );
  function deallocations(world) {
    const seen = [];
    world.cluster.onChange(
      ({ before, after }) => before?.status?.allocation && !after.status.allocation && seen.push(world.clock.now()),
    );
    return seen;
  }

  test('holds the bind back until they are true', async () => {
    const world = await attaching();
    expect([world.allocated(), world.where('p')]).toEqual([['n0/d0'], []]);
    report(world, 'Attached');
    expect((await world.settle()).where('p')).toEqual(['n0']);
  });

  test.each([
    ['fails', 'Broken', 5000],
    ['never attaches', 'Other', 610_000],
  ])('is given back if it %s', async (_, type, waitMs) => {
    const world = await attaching();
    const seen = deallocations(world);
    report(world, type);
    await world.settle(waitMs);
    expect([seen.length, world.where('p')]).toEqual([1, []]);
  });
});

test('a plain request for GPUs is served by a DeviceClass, through a claim of its own', async () => {
  const served = object('deviceClass', 'served', { spec: { extendedResourceName: GPU } });
  const world = await new ClaimWorld(
    nodes(1),
    slice('n0', 3),
    served,
    times(2, (at) => pod(`p-${at}`, { gpu: 2 })),
  ).start();
  expect([counts(world, 'p'), world.allocated()]).toEqual([[1], ['n0/d0', 'n0/d1']]);
  expect(world.pods('p-0')[0].status.extendedResourceClaimStatus).toMatchObject({
    requestMappings: [{ containerName: 'main', resourceName: GPU }],
  });
});
