// The one model that every dialect of gang is read into.
import type { GroupKind } from './kinds.js';
import type { Forecast } from './time.js';
import type { Pod, PodDeviceClaim, Resources, Selector, Shape } from './types.js';

/** `family/namespace/name`. Koordinator's annotations, labels and PodGroup are one family. */
export type GangId = string;
/** `volcanoQueue/name`, `kaiQueue/name`, `koordinatorQuota/name` or `elasticQuota/namespace`. */
export type QueueId = string;

/** Something that a gang's minimum must include, besides its count. */
export type RoleRule =
  | { readonly type: 'role'; readonly name: string; readonly minimum: number }
  /** Selected pods split into parts by their values for `keys`; `minimum` parts of `size` are needed. */
  | {
      readonly type: 'parts';
      readonly name: string;
      readonly selector: Selector;
      readonly keys: readonly string[];
      readonly size: number;
      readonly minimum: number;
    };

/** A level is a node label, a HyperNode tier (by number or name) or a Koordinator layer, as `source` says. */
export interface TopologyRequest {
  readonly source: 'kueue' | 'kai' | 'native' | 'volcano' | 'koordinator';
  /** The object that lists the levels, if the dialect names one. */
  readonly topologyName: string | undefined;
  readonly required: readonly (string | number)[];
  readonly preferred: readonly (string | number)[];
}

export type NodeConstraints = Pick<
  Shape,
  'nodeRulesKey' | 'nodeSelector' | 'nodeAffinity' | 'tolerations' | 'nodeFeatures'
>;

export interface GangSpec {
  /** 0 means that members are placed singly. */
  readonly minimum: number;
  readonly roles: readonly RoleRule[];
  /** Other gangs that this one starts with. */
  readonly links: readonly GangId[];
  /** False for Koordinator's `only-waiting`, under which running members do not count towards a later batch. */
  readonly countsRunning: boolean;
  /** False for Koordinator's `waiting-and-running`, under which replacements wait until they restore the minimum. */
  readonly repairsInPart: boolean;
  /** True for Kueue, which allows no more pods than the minimum, those that succeeded included. */
  readonly exactSize: boolean;
  /** How long a commit may make no progress. */
  readonly timeoutMs: number;
  /** The time limit of members that state none themselves. */
  readonly timeLimitMs: number | undefined;
  readonly minResources: Resources;
  /** Where the members that `minResources` stands for may run. If empty, where the first members may. */
  readonly laterMembers: readonly NodeConstraints[];
  readonly queue: QueueId | undefined;
  readonly priorityClassName: string | undefined;
  /** Set if the API server has resolved the class. */
  readonly priority: number | undefined;
  /** Whether even its surplus members may be evicted only with all the others. */
  readonly evictsWhole: boolean;
  /** False if its pods must not make an autoscaler buy nodes. */
  readonly asksForNodes: boolean;
  /** The claims that its members share. */
  readonly claims: readonly PodDeviceClaim[];
  /** Undefined leaves it to the dialect's default. */
  readonly preemptible: boolean | undefined;
  readonly topology: TopologyRequest | undefined;
  /** A bad value or a limit passed, naming the key and the value. The gang waits with this message. */
  readonly problem: string | undefined;
}

export interface Membership {
  readonly gang: GangId;
  readonly name: string;
  /** The kind of group object that speaks for this gang when it exists. */
  readonly groupKind: GroupKind | undefined;
  /** What the pod itself declares. Undefined if it leaves that to a group object or to other members. */
  readonly declared: GangSpec | undefined;
  /** True if the pod must wait for the group object. */
  readonly needsGroup: boolean;
  readonly role: string | undefined;
  /** Orders members within their gang, higher first. */
  readonly rank: number;
}

export interface PodGroup {
  readonly kind: GroupKind;
  readonly gang: GangId;
  readonly uid: string;
  readonly namespace: string;
  readonly name: string;
  readonly resourceVersion: string;
  readonly generation: number;
  readonly createdAt: number;
  readonly controller: Pod['controller'];
  readonly spec: GangSpec;
  /** Equal for two versions of a group whose specs mean the same. */
  readonly specKey: string;
  readonly phase: string | undefined;
  /** As stored, to compare with what tutti would write. */
  readonly status: unknown;
  readonly forecast: Forecast | undefined;
}
