import { expect, test } from 'vitest';
import { withoutWrites } from '../../src/cli/dry-run.js';
import { silentLog } from '../../src/runtime/log.js';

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
