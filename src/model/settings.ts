// What a KubeSchedulerConfiguration comes to, once read.
import type { NodeAffinity, SpreadRule } from './types.js';

export const FILTERS = [
  'SchedulingGates',
  'NodeUnschedulable',
  'TaintToleration',
  'NodeAffinity',
  'NodePorts',
  'NodeResourcesFit',
  'VolumeRestrictions',
  'NodeVolumeLimits',
  'VolumeBinding',
  'VolumeZone',
  'PodTopologySpread',
  'InterPodAffinity',
  'DynamicResources',
  'NodeDeclaredFeatures',
] as const;
export type Filter = (typeof FILTERS)[number];

const WEIGHTS = {
  TaintToleration: 3,
  NodeAffinity: 2,
  PodTopologySpread: 2,
  InterPodAffinity: 2,
  NodeResourcesFit: 1,
  NodeResourcesBalancedAllocation: 1,
  ImageLocality: 1,
};
export type Scorer = keyof typeof WEIGHTS;

/** These score only from the release of Kubernetes that brought their score. */
const NEWER_WEIGHTS = { DynamicResources: 2, VolumeBinding: 1 };

export interface ScoringStrategy {
  readonly type: 'LeastAllocated' | 'MostAllocated' | 'RequestedToCapacityRatio';
  readonly resources: readonly { readonly name: string; readonly weight: number }[];
  /** Utilization from 0 to 100, rising, and score from 0 to 10. */
  readonly shape: readonly { readonly utilization: number; readonly score: number }[];
}

export interface Profile {
  readonly name: string;
  readonly filters: ReadonlySet<Filter>;
  /** 0 turns a scorer off. */
  readonly weights: Readonly<Record<Scorer, number> & Partial<typeof NEWER_WEIGHTS>>;
  readonly strategy: ScoringStrategy;
  readonly ignoredResources: readonly string[];
  readonly ignoredResourceGroups: readonly string[];
  readonly balancedResources: readonly string[];
  readonly addedAffinity: NodeAffinity | undefined;
  readonly defaultSpread: 'System' | readonly SpreadRule[];
  readonly hardPodAffinityWeight: number;
  readonly ignorePreferredTermsOfExistingPods: boolean;
  readonly volumeBindTimeoutMs: number;
  /** VolumeBinding's score by the use of a node's storage. By default, the emptiest scores highest. */
  readonly storageShape?: ScoringStrategy['shape'];
  /** How long a bind waits for the binding conditions of its devices. By default, 10 minutes. */
  readonly deviceBindTimeoutMs?: number;
  /** Whether this profile does the work of Volcano's scheduler: admitting groups, making the default queues. */
  readonly standsInForVolcano: boolean;
  readonly preemption: boolean;
  readonly reclaim: boolean;
  /** Whether a Volcano queue may reclaim the share that its weight gives it. Set when `reclaim: true` is written out. */
  readonly reclaimsByWeight?: boolean;
  /** How long a started gang may stay below its minimum before the rest of it is evicted. By default, for ever. */
  readonly shortGangTimeoutMs?: number;
  /** Whether the bound members of a commit that cannot complete are deleted. */
  readonly rollback: boolean;
  /** Who gets the fragmentation-aware score: everyone, gangs that ask for accelerators, or no one. */
  readonly packing: 'all' | 'gangs' | 'none';
  /** The order within a queue and priority, `age` by default. Under `shortest`, time limits are enforced. */
  readonly order?: 'age' | 'shortest';
  /** How fast a queue's past use fades. Without it, queues are ordered by present use alone. */
  readonly usageHalfLifeMs?: number;
  /** How long a gang waits before room is held for it against its own priority. */
  readonly holdAfterMs: number;
  readonly holdMaxAgeMs: number;
  /** How long room kept for `minResources` may go unused. */
  readonly keptRoomExpiryMs: number;
}

export interface Settings {
  readonly profiles: readonly Profile[];
  readonly backoffInitialMs: number;
  readonly backoffMaxMs: number;
}

export function defaultProfile(name = 'default-scheduler'): Profile {
  const standsInForVolcano = name === 'volcano';
  return {
    name,
    filters: new Set(FILTERS),
    weights: { ...WEIGHTS, ...NEWER_WEIGHTS },
    strategy: { type: 'LeastAllocated', resources: ['cpu', 'memory'].map((name) => ({ name, weight: 1 })), shape: [] },
    ignoredResources: [],
    ignoredResourceGroups: [],
    balancedResources: ['cpu', 'memory'],
    addedAffinity: undefined,
    defaultSpread: 'System',
    hardPodAffinityWeight: 1,
    ignorePreferredTermsOfExistingPods: false,
    volumeBindTimeoutMs: 600_000,
    standsInForVolcano,
    preemption: !standsInForVolcano,
    reclaim: !standsInForVolcano,
    rollback: true,
    packing: 'gangs',
    holdAfterMs: 300_000,
    holdMaxAgeMs: 720 * 3_600_000,
    keptRoomExpiryMs: 600_000,
  };
}

export function defaultSettings(profiles: readonly Profile[] = [defaultProfile()]): Settings {
  return { profiles, backoffInitialMs: 1000, backoffMaxMs: 10_000 };
}
