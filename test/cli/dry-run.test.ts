import { expect, test } from 'vitest';
import { withoutWrites } from '../../src/cli/dry-run.js';
import { silentLog } from '../../src/runtime/log.js';
import {
  claiming,
  ClaimWorld,
  deviceClaim,
  gpus,
  mounting,
  nodes,
  slice,
  storageClass,
  volume,
  volumeClaim,
} from '../claims/objects.js';
import * as make from '../support/objects.js';

const pod = { metadata: { namespace: 'ns', name: 'p', uid: 'u' }, spec: {} };
const target = { kind: 'pod', namespace: 'ns', name: 'p' };
const binding = { ...pod.metadata, node: 'n' };

// The cluster has no methods that write, so a write that got through would throw.
function shadow() {
  const lines = [];
  const cluster = { get: async () => ({ ok: true, value: pod }), watch: (_, sink) => (cluster.sink = sink) };
  return { lines, cluster, api: withoutWrites(cluster, { ...silentLog, info: (...line) => lines.push(line) }) };
}

test('every write is logged and answered', async () => {
  const { api, lines } = shadow();
  const replies = await Promise.all([
    api.bind(binding),
    api.bind(binding, { dryRun: true }),
    api.create('pod', pod),
    api.update('pod', pod),
    api.patch(target, { status: {} }),
    api.remove(target, 'u'),
    api.emit(pod),
  ]);
  expect(replies.map(({ ok }) => ok)).toEqual(Array(7).fill(true));
  expect(lines.map(([message]) => message)).toEqual(
    ['bind', 'create', 'update', 'patch', 'delete'].map((verb) => `Would ${verb}`),
  );
  expect(lines[0][1]).toEqual({ pod: 'ns/p', node: 'n' });
});

test('a read shows the pretended node until the pod has gone', async () => {
  const { api, cluster } = shadow();
  api.watch('pod', { deleted() {} });
  await api.bind(binding);
  expect((await api.get(target)).value.spec).toEqual({ nodeName: 'n' });
  cluster.sink.deleted(pod);
  expect((await api.get(target)).value.spec).toEqual({});
});

async function shadowing(...objects) {
  const lines: string[] = [];
  const info = (message, { pod, object, patch = '' }) => lines.push(`${message} ${pod ?? object} ${patch}`.trim());
  const world = await new ClaimWorld(...objects).start({ wrap: (api) => withoutWrites(api, { ...silentLog, info }) });
  return { world, lines, binds: () => lines.filter((line) => line.startsWith('Would bind')) };
}

test('a pretended device stays taken until its pod has gone', async () => {
  const claims = [deviceClaim('a', gpus(1)), deviceClaim('b', gpus(1))];
  const { world, binds } = await shadowing(nodes(1), slice('n0', 1), claims, make.pod('p', claiming('a')));
  await world.add(make.pod('q', claiming('b'))).settle(600_000);
  expect(binds()).toEqual([expect.stringMatching(/\/p$/)]);
  world.cluster.delete({ kind: 'pod', ...world.pods('p')[0].metadata });
  await world.settle(60_000);
  expect(binds()).toEqual([expect.stringMatching(/\/p$/), expect.stringMatching(/\/q$/)]);
  expect(world.allocated()).toEqual([]);
});

test.each([
  { name: 'an existing volume', storage: [storageClass(), volume('disk', 'n0')] },
  { name: 'a provisioned volume', storage: [storageClass('csi.example.com')] },
])('a pod that needs $name waits for it, and does not fail', async ({ storage }) => {
  const { world, lines } = await shadowing(nodes(1), storage, volumeClaim('c'), make.pod('p', mounting('c')));
  await world.settle(60_000);
  expect(lines).toEqual([
    expect.stringMatching(/^Would update/),
    expect.stringContaining('nominatedNodeName'),
    expect.stringContaining('to be bound'),
  ]);
});
