// A gang that takes every GPU of as many nodes as it has members: through DRA, and as an extended resource.
import assert from 'node:assert/strict';
import type { ApiObject } from '../../dist/model/kinds.js';
import { gang, object } from '../../test/support/objects.js';
import type { Case } from '../measure.js';
import type { Session } from '../session.js';
import { Stage } from '../stage.js';
import type { Placed } from '../validity.js';
import { gangPods, gpuNode, gpuNodes, SMALL, times } from '../workloads.js';

const DRIVER = 'gpu.example.com';
const GPUS = 8;

function devices(nodeCount: number): ApiObject[] {
  const selectors = [{ cel: { expression: `device.driver == "${DRIVER}"` } }];
  const nodes = times(nodeCount, (index) => {
    const name = `node-${index}`;
    const spec = {
      driver: DRIVER,
      nodeName: name,
      pool: { name, generation: 1, resourceSliceCount: 1 },
      devices: times(GPUS, (gpu) => ({ name: `gpu-${gpu}`, capacity: { memory: { value: '80Gi' } } })),
    };
    return [gpuNode(name, index, { gpu: 0 }), object('resourceSlice', name, { uid: name, spec })];
  });
  return [object('deviceClass', 'gpu', { spec: { selectors } }), ...nodes.flat()];
}

function claimingGang(size: number): ApiObject[] {
  const job = gang('job', 0, { dialect: 'koordinator', minimum: size, each: { uid: '', ...SMALL } });
  const requests = [{ name: 'gpus', exactly: { deviceClassName: 'gpu', allocationMode: 'ExactCount', count: GPUS } }];
  return times(size, (index) => {
    const name = `claim-${index}`;
    return [
      object('resourceClaim', name, { uid: name, spec: { devices: { requests } } }),
      job.member(index, { spec: { resourceClaims: [{ name: 'gpus', resourceClaimName: name }] } }),
    ];
  }).flat();
}

function assertOneToANode(placed: readonly Placed[]): void {
  assert.equal(new Set(placed.map(({ node }) => node)).size, placed.length, 'a GPU was given out twice');
}

export function claimCases(session: Session): Case[] {
  const size = session.sizes.gang;
  const variants = {
    claimed: () => [devices(size), claimingGang(size)] as const,
    requested: () => [gpuNodes(size), gangPods('job', size, { ...SMALL, gpu: GPUS })] as const,
  };
  return Object.entries(variants).map(([variant, make]) => ({
    name: `claims/${size}/${variant}`,
    async run() {
      const [cluster, job] = make();
      const stage = await session.stage(variant, () => new Stage(cluster));
      return session.timePlanning(stage, job, assertOneToANode, (units) => {
        // Each run reads the claims afresh, as the first attempt at a gang must.
        stage.cache.events.emit('claimState');
        return stage.plan(units, true);
      });
    },
  }));
}
