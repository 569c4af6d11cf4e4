// Lone pods and gangs, through the planner and through the oracle.
import assert from 'node:assert/strict';
import type { ApiObject } from '../../dist/model/kinds.js';
import { defaultProfile } from '../../dist/model/settings.js';
import { Oracle } from '../../test/oracle/oracle.js';
import { type Case, measure } from '../measure.js';
import type { Session } from '../session.js';
import { gangPods, type LoneKind, lonePods, NODES_PER_RACK, RACK, SMALL } from '../workloads.js';

const BATCH = 64;
/** The oracle's cost a pod hardly changes along a batch, so it is timed on as many pods as take this many visits. */
const ORACLE_VISITS = 100_000;

const threads = (workers: number): string => (workers === 0 ? 'inline' : `workers-${workers}`);

export function loneCase(session: Session, kind: LoneKind, nodes: number, workers = 0): Case {
  return {
    name: `${kind}/${nodes}/${threads(workers)}`,
    run: async () =>
      session.timePlanning(await session.usualStage(nodes, workers), lonePods(kind, BATCH, session.random())),
  };
}

/** Checks that the planner gives the same nodes. */
function oracleCase(session: Session, kind: string, nodes: number, objects: () => ApiObject[]): Case {
  return {
    name: `${kind}/${nodes}/oracle`,
    async run() {
      const stage = await session.usualStage(nodes);
      const all = await stage.withUnits(objects(), (units) => stage.plan(units));
      const placed = all.slice(0, Math.ceil(ORACLE_VISITS / nodes));
      const pods = placed.map(({ pod }) => pod);
      const oracle = new Oracle(defaultProfile(), stage.nodes, { features: stage.cache.features });
      for (const pod of stage.running) oracle.add(pod, pod.nodeName!);
      const want = placed.map(({ node }) => ({ node }));
      const placeAndUndo = (): void => {
        assert.deepEqual(oracle.place(pods), want, 'the planner and the oracle disagree');
        for (const { pod, node } of placed) oracle.remove(pod, node);
      };
      return { pods: pods.length, ...(await measure(placeAndUndo, session.sizes.seconds)) };
    },
  };
}

const alikeGang = ({ sizes }: Session): ApiObject[] => gangPods('job', sizes.gang, SMALL);

export function oracleCases(session: Session, nodes: number): Case[] {
  return [
    oracleCase(session, 'mixed', nodes, () => lonePods('mixed', BATCH, session.random())),
    oracleCase(session, 'constrained', nodes, () => lonePods('constrained', BATCH, session.random())),
    oracleCase(session, 'gang', nodes, () => alikeGang(session)),
  ];
}

export function gangCases(session: Session, nodes: number): Case[] {
  const annotations = { 'kueue.x-k8s.io/podset-required-topology': RACK };
  return [
    {
      name: `gang/${nodes}/inline`,
      run: async () => session.timePlanning(await session.usualStage(nodes), alikeGang(session)),
    },
    {
      name: `gang/${nodes}/charged`,
      async run() {
        const stage = await session.usualStage(nodes);
        return session.timePlanning(stage, alikeGang(session), undefined, (units) => stage.plan(units, true));
      },
    },
    {
      name: `topology/${nodes}/inline`,
      async run() {
        const stage = await session.usualStage(nodes);
        const members = gangPods('job', NODES_PER_RACK, { ...SMALL, gpu: 4, annotations });
        return session.timePlanning(stage, members, (placed) => {
          const racks = new Set(placed.map(({ node }) => stage.cache.nodeStore.items.get(node)!.labels.get(RACK)));
          assert.equal(racks.size, 1, 'the gang is not in one rack');
        });
      },
    },
  ];
}
