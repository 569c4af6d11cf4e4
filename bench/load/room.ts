import { seeded } from '../../test/support/random.js';
import { LONE_PODS, NODE_CPUS, REPLICAS, SMALL } from '../workloads.js';
import type { Options } from './options.js';

export const PODS_PER_NODE = 110;

/** Refuses a workload that no scheduler could finish, which would otherwise be blamed on the entrant. */
export function assertRoom({ mode, workload, nodes, pods, running, gangSize, seed }: Options): void {
  // In steady mode pods leave again, so only one pod or gang has to fit.
  const atOnce = mode === 'steady' ? Math.min(pods, workload === 'gangs' ? gangSize : 1) : pods;
  const refuse = (reason: string): never => {
    throw new Error(`${running + atOnce} pods do not fit: --nodes is ${nodes}, and ${reason}`);
  };
  if (running + atOnce > PODS_PER_NODE * nodes) refuse(`each takes ${PODS_PER_NODE}`);
  if (workload === 'constrained' && Math.min(atOnce, REPLICAS) > nodes)
    refuse(`each of a set of ${REPLICAS} needs a node of its own`);
  if (workload !== 'mixed') return;
  const random = seeded(seed);
  let milli = running * parseInt(SMALL.cpu);
  for (let index = 0; index < atOnce; index++) milli += parseInt(LONE_PODS.mixed(index, random).cpu);
  if (milli > 1000 * NODE_CPUS * nodes) refuse(`each has ${NODE_CPUS} of the ${Math.ceil(milli / 1000)} cpus needed`);
}
