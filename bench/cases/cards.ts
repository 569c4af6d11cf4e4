// Lone pods on nodes of 8 GPUs that are partly in use: as shares of HAMi's cards, and as whole GPUs of plain nodes.
import assert from 'node:assert/strict';
import type { ApiObject } from '../../src/model/kinds.js';
import { defaultProfile } from '../../src/model/settings.js';
import { hamiNode, holding } from '../../test/support/cards.js';
import { pod, type SizedOptions } from '../../test/support/objects.js';
import { type Case, measure } from '../measure.js';
import type { Session } from '../session.js';
import { Stage } from '../stage.js';
import { gpuNode, NODE_CPUS, times } from '../workloads.js';

const BATCH = 64;
const CARDS = 8;
/** Pods that ask for the same share reuse each other's costs within a round. 64 pods of Alibaba's trace have about 8 sizes. */
const PERCENTS = [10, 20, 25, 30, 40, 50, 60, 75];

export function cardCases(session: Session): Case[] {
  const nodes = session.sizes.medium;
  return (['shares', 'whole'] as const).map((variant) => ({
    name: `cards/${nodes}/${variant}`,
    async run() {
      const random = session.random();
      const isShared = variant === 'shares';
      const sized = (percent: number): SizedOptions => ({
        cpu: 1 + random.below(3),
        gpu: 1,
        resources: isShared ? { 'nvidia.com/gpumem-percentage': percent } : {},
      });
      const cluster = (): ApiObject[] =>
        times(nodes, (index) => {
          const nodeName = `node-${index}`;
          const running = times(random.below(CARDS), (card) => {
            const [name, percent] = [`on-${index}-${card}`, random.pick(PERCENTS)];
            const annotations = isShared ? holding(`${nodeName}-${card}`, percent) : {};
            return pod(name, { uid: name, ...sized(percent), annotations, spec: { nodeName } });
          });
          return [isShared ? hamiNode(nodeName, CARDS, { cpu: NODE_CPUS }) : gpuNode(nodeName, index), ...running];
        }).flat();
      const stage = await session.stage(
        `cards-${variant}`,
        () => new Stage(cluster(), 0, { ...defaultProfile(), packing: 'all' }),
      );
      const pods = times(BATCH, (index) =>
        // No two are alike, so that both variants make one pass over the nodes for each pod.
        pod(`pod-${index}`, { uid: `pod-${index}`, ...sized(random.pick(PERCENTS)), cpu: `${1000 + 25 * index}m` }),
      );
      return stage.withUnits(pods, async (units) => {
        assert.equal((await stage.plan(units)).length, BATCH, 'some pods were not placed');
        // A pod comes and goes before each round, as on a cluster, so that no run lives on the costs found by the last.
        const passing = [pod('passing', { uid: 'passing', ...sized(50) })];
        const round = (): Promise<unknown> => stage.withUnits(passing, () => stage.plan(units));
        return { pods: BATCH, ...(await measure(round, session.sizes.seconds)) };
      });
    },
  }));
}
