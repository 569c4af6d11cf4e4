import { expect, test } from 'vitest';
import { gang, node, object } from '../support/objects.js';
import { seeded } from '../support/random.js';
import { World } from '../support/world.js';

/** Tries every node for every member. */
function fits([size, ...rest], free) {
  if (size === undefined) return true;
  return free.some((left, index) => left >= size && fits(rest, free.with(index, left - size)));
}

test.each(Array.from({ length: 60 }, (_, seed) => seed))('agrees with an exhaustive search (seed %i)', async (seed) => {
  const random = seeded(seed);
  const upTo = (most) => 1 + random.below(most);
  const some = (most, make) => Array.from({ length: upTo(most) }, (_, index) => make(index));
  const racks = some(6, () => some(3, () => 2 + upTo(6)));
  const sizes = some(5, () => upTo(6));
  const how = seed % 2 ? 'required' : 'preferred';
  const annotations = { [`kueue.x-k8s.io/podset-${how}-topology`]: 'rack' };

  const members = gang('job', 0, { minimum: sizes.length, each: { annotations } });
  const world = await new World(
    object('kueueTopology', 'main', { spec: { levels: [{ nodeLabel: 'block' }, { nodeLabel: 'rack' }] } }),
    racks.map((gpus, rack) =>
      gpus.map((gpu, index) => node(`${rack}-${index}`, { gpu, labels: { rack: `${rack}`, block: `${rack % 2}` } })),
    ),
    members,
    sizes.map((gpu, index) => members.member(index, { gpu })),
  ).start();

  const used = [...new Set(world.where('job').map((name) => Number(name[0])))];
  const inOneRack = racks.some((free) => fits(sizes, free));
  const inOneBlock = [0, 1].some((block) => fits(sizes, racks.filter((_, rack) => rack % 2 === block).flat()));
  const starts = how === 'required' ? inOneRack : fits(sizes, racks.flat());
  expect(world.where('job')).toHaveLength(starts ? sizes.length : 0);
  expect(used.length === 1).toBe(inOneRack);
  if (starts) expect(new Set(used.map((rack) => rack % 2)).size === 1).toBe(inOneBlock);
});
