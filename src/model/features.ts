// What kube-scheduler does differently from one release to the next, where the objects alone do not show it.

/** The minor number of the newest Kubernetes 1.x whose rules tutti has in full. */
export const NEWEST_MINOR = 37;

/** The first release with each behaviour, and the feature gate that turns it on or off, if there is one. */
const HISTORY = {
  /** DynamicResources prefers the nodes that give an earlier entry of a `firstAvailable`. */
  subrequestScore: { since: 35 },
  /** A pool that lacks a slice gives no device. Before, that stopped only requests for `All`. */
  wholePoolsOnly: { since: 35 },
  /** An allocation lists a class's `config` once, and not once for each request. */
  mergedClassConfig: { since: 35 },
  /** BalancedAllocation scores the change that a pod makes to a node's balance, and not the result. */
  balanceChange: { since: 36 },
  /** A pod under resize counts as the largest of three whole-pod totals, and not container by container. */
  podTotals: { since: 37 },
  storageScore: { since: 37, gate: 'StorageCapacityScoring' },
  /** A spread constraint with `labelSelector: {}` counts every pod of the namespace, and not none. */
  emptySpreadSelector: { since: 38 },
  /** A bind that waits first writes its node to `nominatedNodeName`. On by default from 1.35, and harmless before. */
  expectedNode: { since: 0, gate: 'NominatedNodeNameForExpectation' },
} satisfies Record<string, Change>;

interface Change {
  readonly since: number;
  readonly gate?: string;
}

export type Features = Readonly<Record<keyof typeof HISTORY, boolean>>;
export type FeatureGates = ReadonlyMap<string, boolean>;

const CHANGES: [string, Change][] = Object.entries(HISTORY);

export function featuresOf(minor: number, gates?: FeatureGates): Features {
  const states = CHANGES.map(([name, { since, gate = '' }]) => [name, gates?.get(gate) ?? minor >= since]);
  return Object.fromEntries(states) as Features;
}

export const NEWEST_FEATURES = featuresOf(NEWEST_MINOR);

export const readsGate = (name: string): boolean => CHANGES.some(([, { gate }]) => gate === name);

/** The minor number of a version such as `1.35` or `v1.35.2`. */
export function parseMinor(version: string): number | undefined {
  const minor = /^v?1\.(\d{1,4})(?:\.\d+)?$/.exec(version)?.[1];
  return minor === undefined ? undefined : Number(minor);
}
