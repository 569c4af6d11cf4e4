// The seeded nodes and pods that the benchmarks and the load test share.
import type { ApiObject } from '../dist/model/kinds.js';
import { gang, type GangOptions, HOSTNAME, node, pod, type SizedOptions, ZONE } from '../test/support/objects.js';
import type { Random } from '../test/support/random.js';

export const RACK = 'example.com/rack';
export const NODES_PER_RACK = 40;
const ZONES = 10;
export const SMALL = { cpu: '100m', memory: '500Mi' };
export const NODE_CPUS = 32;
export const REPLICAS = 100;

export const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));

/** Has 32 cpus, 256Gi and 8 GPUs, in a rack and a zone. */
export function gpuNode(name: string, index: number, options: SizedOptions = {}): ApiObject {
  const rack = Math.floor(index / NODES_PER_RACK);
  const labels = { [ZONE]: `zone-${index % ZONES}`, [RACK]: `rack-${rack}`, ...options.labels };
  return node(name, { cpu: NODE_CPUS, memory: '256Gi', gpu: 8, ...options, labels });
}

export const gpuNodes = (count: number): ApiObject[] => times(count, (index) => gpuNode(`node-${index}`, index));

/** The options of each kind of lone pod. */
export const LONE_PODS = {
  alike: () => SMALL,
  mixed: (_, random) => ({ cpu: `${100 + random.below(1000)}m`, memory: `${100 + random.below(1000)}Mi` }),
  /** Sets of replicas, one to a node and spread evenly over the zones. */
  constrained(index) {
    const labels = { app: `app-${Math.floor(index / REPLICAS)}` };
    const labelSelector = { matchLabels: labels };
    const apart = { requiredDuringSchedulingIgnoredDuringExecution: [{ labelSelector, topologyKey: HOSTNAME }] };
    const spread = { labelSelector, topologyKey: ZONE, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' };
    return { ...SMALL, labels, spec: { affinity: { podAntiAffinity: apart }, topologySpreadConstraints: [spread] } };
  },
} satisfies Record<string, (index: number, random: Random) => SizedOptions>;

export type LoneKind = keyof typeof LONE_PODS;

/** Named so that the queue takes them in this order. */
export function lonePods(kind: LoneKind, count: number, random: Random): ApiObject[] {
  return times(count, (index) => {
    const name = `pod-${String(index).padStart(6, '0')}`;
    return pod(name, { uid: name, ...LONE_PODS[kind](index, random) });
  });
}

/** In Koordinator's annotations, which need no group object. */
export function gangPods(name: string, size: number, each: GangOptions['each']): ApiObject[] {
  return gang(name, size, { dialect: 'koordinator', each: { uid: '', ...each } }).pods;
}

/** One running pod on each node, so that the nodes' scores differ. */
export function background(nodes: readonly ApiObject[], random: Random): ApiObject[] {
  return nodes.map(({ metadata: { name: nodeName } }) => {
    const size = { cpu: 1 + random.below(16), memory: `${4 + 4 * random.below(32)}Gi` };
    return pod(`on-${nodeName}`, { uid: `on-${nodeName}`, ...size, spec: { nodeName }, status: { phase: 'Running' } });
  });
}
