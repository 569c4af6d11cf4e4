import { expect, test } from 'vitest';
import { gang, pod } from '../support/objects.js';
import { seeded } from '../support/random.js';
import { cel, claiming, ClaimWorld, deviceClaim, DRIVER, gpus, nodes, slice, times } from './objects.js';

const kinds = (...list) => list.map((numa) => ({ numa }));
const among = (count, ...list) => gpus(count, { selectors: cel(`device.attributes["${DRIVER}"].numa in [${list}]`) });
const option = (name, count) => ({ name, deviceClassName: 'gpu', count });
const twoOrOne = { requests: [{ name: 'gpus', firstAvailable: [option('two', 2), option('one', 1)] }] };
const sameNuma = (count) => ({ ...gpus(count), constraints: [{ matchAttribute: `${DRIVER}/numa` }] });

function start(nodeCount, supply, asks) {
  const job = gang('job', 0, { minimum: asks.length });
  const members = asks.map((devices, index) => [
    deviceClaim(`c${index}`, devices),
    job.member(index, claiming(`c${index}`)),
  ]);
  return new ClaimWorld(nodes(nodeCount), supply, job, members).start();
}

const devicesOf = (world, index) =>
  (world.get('resourceClaim', `c${index}`).status?.allocation?.devices.results ?? []).map(
    ({ pool, device }) => `${pool}/${device}`,
  );

// Whichever goes first takes a device that leaves another without.
const ring = [among(2, 0, 1, 2), among(2, 0, 1, 3)];

test.each([
  { name: 'on one node', supply: slice('n0', kinds(0, 1, 2, 3)), asks: ring, want: ['n0/d1 n0/d2', 'n0/d0 n0/d3'] },
  {
    name: 'from a pool that all nodes reach',
    supply: slice('all', kinds(0, 1, 2, 3), { allNodes: true }),
    asks: ring,
    want: ['all/d1 all/d2', 'all/d0 all/d3'],
  },
  { name: 'by later subrequests', supply: slice('n0', 2), asks: [twoOrOne, twoOrOne], want: ['n0/d0', 'n0/d1'] },
  {
    name: 'by first subrequests where another node has room',
    supply: [slice('n0', 2), slice('n1', 2)],
    asks: [twoOrOne, twoOrOne],
    want: ['n0/d0 n0/d1', 'n1/d0 n1/d1'],
  },
  {
    name: 'under constraints',
    supply: slice('n0', kinds(0, 0, 0, 0, 1, 1, 1)),
    asks: [sameNuma(3), sameNuma(2), sameNuma(2)],
    want: ['n0/d4 n0/d5 n0/d6', 'n0/d0 n0/d1', 'n0/d2 n0/d3'],
  },
])('members share out devices $name', async ({ supply, asks, want }) => {
  const world = await start(2, supply, asks);
  expect(asks.map((_, index) => devicesOf(world, index).join(' '))).toEqual(want);
  expect(world.where('job')).toHaveLength(asks.length);
});

test('the devices of a unit that has started stay where they are', async () => {
  const pods = [among(1, 0, 1), among(1, 0)].map((devices, index) => [
    deviceClaim(`c${index}`, devices),
    pod(`p${index}`, claiming(`c${index}`)),
  ]);
  const world = await new ClaimWorld(nodes(1), slice('n0', kinds(0, 1)), pods).start();
  expect([world.allocated(), world.why('p1').reason]).toEqual([['n0/d0'], 'Unschedulable']);
});

test('a gang is told when the bound ends the search for its devices', async () => {
  const elevenTriples = times(33, (index) => ({ numa: index % 11 }));
  const world = await start(
    1,
    slice('n0', elevenTriples),
    times(12, () => sameNuma(2)),
  );
  expect(world.why('job').message).toContain('cut short at its limit');
});

test('a pool that has run out is not taken for a search cut short', async () => {
  const world = await start(
    3,
    slice('all', 4, { allNodes: true }),
    times(5, () => gpus(1)),
  );
  expect(world.why('job').message).toContain('3 cannot allocate all claims');
});

/** Tries every node and every device for each member. */
function fits(racks, [ask, ...rest], taken = new Set()) {
  const take = (rack, left, from) =>
    left === 0
      ? fits(racks, rest, taken)
      : rack.some((device, index) => {
          if (index < from || taken.has(device) || !ask.among.includes(device.numa)) return false;
          taken.add(device);
          return take(rack, left - 1, index + 1) || !taken.delete(device);
        });
  return !ask || racks.some((rack) => take(rack, ask.count, 0));
}

test.each(times(100, (seed) => seed))('a gang starts exactly when its devices exist (seed %i)', async (seed) => {
  const random = seeded(seed);
  const rack = (size) => times(size, () => ({ numa: random.pick([0, 1, 2, 3]) }));
  const [own, shared] = [times(2, () => rack(random.pick([2, 3, 4]))), rack(random.pick([0, 0, 2]))];
  const asks = times(random.pick([3, 4]), () => ({
    count: random.pick([1, 2]),
    among: times(4, () => random.pick([0, 1, 2, 3])),
  }));
  const supply = [own.map((devices, index) => slice(`n${index}`, devices)), slice('all', shared, { allNodes: true })];
  const world = await start(
    2,
    supply,
    asks.map((ask) => among(ask.count, ...ask.among)),
  );

  const want = fits(
    own.map((devices) => [...devices, ...shared]),
    asks,
  );
  expect(world.where('job')).toHaveLength(want ? asks.length : 0);
  expect(new Set(world.allocated()).size).toBe(want ? asks.reduce((sum, { count }) => sum + count, 0) : 0);
  asks.forEach((ask, index) => {
    const { nodeName } = world.pods(`job-${index}`)[0].spec;
    for (const [pool, name] of devicesOf(world, index).map((id) => id.split('/d'))) {
      expect(['all', nodeName]).toContain(pool);
      expect(ask.among).toContain({ n0: own[0], n1: own[1], all: shared }[pool][name].numa);
    }
  });
});
