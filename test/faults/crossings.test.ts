// What another scheduler binds while a bind of tutti's waits to be tried again.
import { expect, test } from 'vitest';
import type { Api } from '../../src/kube/api.js';
import type { ApiObject } from '../../src/model/kinds.js';
import { node, pod, type SizedOptions, ZONE } from '../support/objects.js';
import { World } from '../support/world.js';

const NODES = ['a1', 'a2', 'b1'].map((name) => node(name, { labels: { [ZONE]: name[0] } }));
const labels = { app: 'web' };
const term = { topologyKey: ZONE, labelSelector: { matchLabels: labels } };
const shuns = { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } };
const spreads = { topologySpreadConstraints: [{ ...term, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' }] };

/** The nodes that tutti's pod is sent to, when the foreign pod lands in its zone after the first try. */
async function nodesTried(ours: SizedOptions, theirs: SizedOptions): Promise<string[]> {
  const foreign: ApiObject = pod('theirs', {
    ...theirs,
    spec: { ...theirs.spec, schedulerName: 'other', nodeName: 'a2' },
  });
  const world = new World(NODES, pod('ours', ours));
  const tried: string[] = [];
  const wrap = (api: Api): Api => ({
    ...api,
    async bind(binding, options) {
      if (tried.push(binding.node) > 1) return api.bind(binding, options);
      world.add(foreign);
      return { ok: false, status: 429, message: 'too many requests' };
    },
  });
  await world.start({ wrap });
  return tried;
}

test.for<[string, SizedOptions, SizedOptions]>([
  ['that it shuns', { spec: shuns }, { labels }],
  ['that shuns it', { labels }, { spec: shuns }],
  ['that counts in its spread', { labels, spec: spreads }, { labels }],
])('a retry leaves the zone of a pod %s', async ([, ours, theirs]) => {
  expect(await nodesTried(ours, theirs)).toEqual(['a1', 'b1']);
});

test('a retry stays where it was beside a pod that has nothing to do with it', async () => {
  expect(await nodesTried({ labels, spec: { ...spreads, ...shuns } }, {})).toEqual(['a1', 'a1']);
});
