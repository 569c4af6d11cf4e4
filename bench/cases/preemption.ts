// A gang that needs whole nodes: choosing its victims in a full cluster, and placing it in an empty one.
import assert from 'node:assert/strict';
import type { ApiObject } from '../../dist/model/kinds.js';
import { pod } from '../../test/support/objects.js';
import type { Random } from '../../test/support/random.js';
import { type Case, measure } from '../measure.js';
import type { Session } from '../session.js';
import { Stage } from '../stage.js';
import { assertValid } from '../validity.js';
import { gangPods, gpuNodes, SMALL, times } from '../workloads.js';

const PODS_PER_NODE = 2;

/** Their priorities and ages differ, so that some nodes are cheaper to clear than others. */
function occupants(nodes: readonly ApiObject[], random: Random): ApiObject[] {
  return nodes.flatMap(({ metadata: { name: nodeName } }) =>
    times(PODS_PER_NODE, (index) => {
      const name = `on-${nodeName}-${index}`;
      const spec = { nodeName, priority: random.below(10) };
      const status = { phase: 'Running', startTime: new Date(1000 * random.below(1e6)).toISOString() };
      return pod(name, { uid: name, ...SMALL, gpu: 8 / PODS_PER_NODE, spec, status });
    }),
  );
}

export function preemptionCases(session: Session, nodeCount: number): Case[] {
  const { medium, preemptor: size, seconds } = session.sizes;
  const job = (): ApiObject[] => gangPods('job', size, { ...SMALL, gpu: 8, spec: { priority: 1000 } });
  const full: Case = {
    name: `preemption/${nodeCount}/full`,
    async run() {
      const nodes = gpuNodes(nodeCount);
      const stage = await session.stage(full.name, () => new Stage([...nodes, ...occupants(nodes, session.random())]));
      return stage.withUnits(job(), async ([unit]) => {
        const plan = await stage.preemptor.plan(unit!);
        assert(plan.result === 'found' && plan.start.placements.length === size, 'no victims were found');
        const victims = new Set(plan.victims.map(({ pod }) => pod.uid));
        assert.equal(victims.size, PODS_PER_NODE * size, 'the victims are not the fewest');
        const spared = stage.running.filter(({ uid }) => !victims.has(uid));
        assertValid(
          stage.nodes,
          spared,
          plan.start.placements.map(({ pod, nodeInfo }) => ({ pod, node: nodeInfo.name })),
        );
        const timing = await measure(() => stage.preemptor.plan(unit!), seconds);
        return { pods: size, ...timing, details: { victims: victims.size } };
      });
    },
  };
  const empty: Case = {
    name: `preemption/${nodeCount}/empty`,
    run: async () => session.timePlanning(await session.stage(empty.name, () => new Stage(gpuNodes(nodeCount))), job()),
  };
  return nodeCount === medium ? [full, empty] : [full];
}
