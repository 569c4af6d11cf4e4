import { expect, test } from 'vitest';
import { pod } from '../support/objects.js';
import { gpuNodes, times } from '../support/sharing.js';
import { World } from '../support/world.js';

const K = 'kueue.x-k8s.io';
const member = (index, total, { labels = {}, annotations = {} } = {}) =>
  pod(`job-${index}`, {
    gpu: 8,
    labels,
    annotations: { [`${K}/pod-group-name`]: 'job', [`${K}/pod-group-total-count`]: `${total}`, ...annotations },
  });

test('a group that is named by annotation starts whole or not at all', async () => {
  const world = await new World(gpuNodes(1), member(0, 2), member(1, 2)).start();
  expect(world.where('job')).toEqual([]);
  await world.add(gpuNodes(2)).settle();
  expect(world.where('job')).toEqual(['n0', 'n1']);
});

test('the annotation outranks the label', async () => {
  const members = times(2, (index) => member(index, 2, { labels: { [`${K}/pod-group-name`]: `old-${index}` } }));
  expect((await new World(gpuNodes(2), members).start()).where('job')).toEqual(['n0', 'n1']);
});

test.each(['labels', 'annotations'])(
  "a LeaderWorkerSet's leader starts before its workers exist, with its Workload in %s",
  async (place) => {
    const prebuilt = { [place]: { [`${K}/prebuilt-workload-name`]: 'job' } };
    const world = await new World(gpuNodes(3), member(0, 3, prebuilt)).start();
    expect(world.where('job')).toHaveLength(1);
    await world.add(member(1, 3, prebuilt), member(2, 3, prebuilt)).settle();
    expect(world.where('job')).toHaveLength(3);
  },
);

test.each(['podset-slice-required-topology', 'podset-slice-required-topology-constraints'])(
  '%s holds up only a pod that Kueue has not placed',
  async (key) => {
    const annotations = { [`${K}/${key}`]: '[{"topology":"rack","size":2}]' };
    const placed = pod('placed', { annotations: { ...annotations, [`${K}/workload`]: 'w' } });
    const world = await new World(gpuNodes(1), pod('raw', { annotations }), placed).start();
    expect(world.where('placed')).toEqual(['n0']);
    expect(world.why('raw')).toMatchObject({ reason: 'Invalid', message: expect.stringContaining(`${key} is`) });
  },
);
