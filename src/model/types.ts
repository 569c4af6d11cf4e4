// The small immutable values that pods and nodes are parsed into.
import type { CardRequest, CardSet, CardShare, Handover } from './cards/card.js';
import type { Membership, QueueId, TopologyRequest } from './gang.js';
import type { Forecast, Lifetime } from './time.js';

/** Exact amounts: thousandths for cpu and nvidia.com/gpu, whole units for the rest. */
export type Resources = ReadonlyMap<string, bigint>;
export type Labels = ReadonlyMap<string, string>;

export interface Requirement {
  readonly key: string;
  readonly operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist' | 'Gt' | 'Lt';
  readonly values: readonly string[];
}

/** Every requirement must hold, so an empty selector matches everything. */
export type Selector = readonly Requirement[];

/** A term with no requirement at all matches no node. */
export interface NodeTerm {
  readonly labels: Selector;
  /** Requirements on `metadata.name`. */
  readonly fields: Selector;
}

export interface NodeAffinity {
  /** One term must match. Undefined asks nothing. */
  readonly required: readonly NodeTerm[] | undefined;
  readonly preferred: readonly { readonly weight: number; readonly term: NodeTerm }[];
}

export interface Taint {
  readonly key: string;
  readonly value: string;
  readonly effect: string;
}

/** An empty key or effect matches any. */
export interface Toleration {
  readonly key: string;
  /** Undefined for the operator `Exists`. */
  readonly value: string | undefined;
  /** Set if the taint's value must be greater or less than `value`, and not equal to it. */
  readonly operator?: 'Gt' | 'Lt';
  readonly effect: string;
}

/** A set of pods. Equal queries have equal keys. */
export interface PodQuery {
  readonly key: string;
  /** Undefined matches no pod. */
  readonly selector: Selector | undefined;
  /** Holds the owner's namespace when the term named none. */
  readonly namespaces: readonly string[];
  readonly namespaceSelector: Selector | undefined;
}

export interface PodTerm {
  readonly pods: PodQuery;
  readonly topologyKey: string;
}

export interface PodAffinity {
  readonly near: readonly PodTerm[];
  readonly apart: readonly PodTerm[];
  /** The weight of an anti-affinity term is negative. */
  readonly preferred: readonly (PodTerm & { readonly weight: number })[];
}

export interface SpreadRule {
  readonly topologyKey: string;
  readonly maxSkew: number;
  readonly hard: boolean;
  readonly minDomains: number;
  readonly honorsAffinity: boolean;
  readonly honorsTaints: boolean;
}

export interface HostPort {
  readonly protocol: string;
  readonly port: number;
  /** `0.0.0.0` when the pod names none. */
  readonly ip: string;
}

/** The parts of a pod that affect placement, apart from its own labels and claims. Equal shapes are one object. */
export interface Shape {
  /** kube-scheduler's effective request, without the zero amounts. */
  readonly requests: Resources;
  /** What NodeResourcesFit's score charges, with 100m and 200Mi for a container that omits them. */
  readonly scored: Readonly<Record<'incoming' | 'placed', { readonly cpu: bigint; readonly memory: bigint }>>;
  /** Equal for shapes with the same `nodeSelector`, `nodeAffinity`, `tolerations` and `nodeFeatures`. */
  readonly nodeRulesKey: string;
  readonly nodeSelector: Selector;
  readonly nodeAffinity: NodeAffinity;
  readonly tolerations: readonly Toleration[];
  /** What a node must have among its `declaredFeatures`. */
  readonly nodeFeatures: readonly string[];
  readonly ports: readonly HostPort[];
  readonly podAffinity: PodAffinity;
  readonly spread: readonly (SpreadRule & { readonly pods: PodQuery })[];
  /** One for each container, init containers too, with `:latest` added where no tag is given. */
  readonly images: readonly string[];
  /** What it asks of GPU cards, on a node that registers them. */
  readonly cards: CardRequest | undefined;
  /** Its time limit, from whatever source, and its grace period. The cache sets it. */
  readonly runMs?: number;
}

export type PodVolume =
  | { readonly type: 'claim'; readonly claimName: string; readonly ephemeral: boolean }
  /** An inline EBS, GCE PD, iSCSI or RBD disk. `shareable` mounts of one disk may be on one node. */
  | { readonly type: 'disk'; readonly id: string; readonly shareable: boolean; readonly csiDriver: string | undefined };

export interface PodDeviceClaim {
  readonly name: string;
  /** Undefined until the controller has made the claim from its template. */
  readonly claimName: string | undefined;
  readonly template: string | undefined;
}

/** Rides on a member's bind, and names the next member of the same commit, in a ring. */
export interface CommitRecord {
  readonly commitId: string;
  readonly uid: string;
  readonly next: { readonly namespace: string; readonly name: string; readonly uid: string };
}

/** What a condition says. */
export interface Cause {
  readonly reason: string;
  readonly message: string;
}

export interface Pod {
  readonly uid: string;
  readonly namespace: string;
  readonly name: string;
  readonly resourceVersion: string;
  readonly generation: number;
  /** Milliseconds since the epoch, as are all times. */
  readonly createdAt: number;
  readonly startedAt: number | undefined;
  readonly labels: Labels;
  readonly controller: { readonly kind: string; readonly name: string; readonly uid: string } | undefined;
  /** The pod that owns it, as a Spark driver owns its executors. */
  readonly ownerPodUid: string | undefined;
  readonly schedulerName: string;
  readonly priority: number;
  readonly mayPreempt: boolean;
  /** False if a dialect's mark on the pod forbids evicting it. */
  readonly preemptible: boolean;
  /** Its restartPolicy is not `Always`, or it has a time limit. */
  readonly canEnd: boolean;
  readonly lifetime: Lifetime;
  /** When a pod that was bound on the strength of a time-limit annotation may be evicted for overstaying it. */
  readonly evictAfter: number | undefined;
  /** As last written on the pod. */
  readonly forecast: Forecast | undefined;
  readonly gated: boolean;
  readonly gates: readonly string[];
  readonly nodeName: string | undefined;
  readonly nominatedNodeName: string | undefined;
  readonly phase: 'Pending' | 'Running' | 'Succeeded' | 'Failed';
  readonly terminating: boolean;
  /** Its `deletionTimestamp`: when its grace period ends. */
  readonly goneBy: number | undefined;
  /** The `DisruptionTarget` condition, if it is true. */
  readonly disruption: Cause | undefined;
  /** The `PodScheduled` condition, if it is false. */
  readonly unscheduled: Cause | undefined;
  readonly shape: Shape;
  readonly volumes: readonly PodVolume[];
  readonly deviceClaims: readonly PodDeviceClaim[];
  /** What its annotations say of its cards. It is read only once the pod is bound, and no later edit counts. */
  readonly handover: Handover | undefined;
  /** The cards that it has on its node. The cache sets them, and then counts its GPUs by them. */
  readonly shares?: readonly CardShare[] | undefined;
  readonly membership: Membership | undefined;
  /** The queue that the pod itself names. Its group's queue outranks it. */
  readonly queue: QueueId | undefined;
  readonly topology: TopologyRequest | undefined;
  /** Present only if it is well formed and names this pod's own UID. */
  readonly record: CommitRecord | undefined;
  /** A bad value, or a hard constraint that tutti cannot evaluate. The pod waits with this message. */
  readonly problem: string | undefined;
}

export interface Node {
  readonly uid: string;
  readonly name: string;
  readonly labels: Labels;
  /** Includes `pods`. */
  readonly allocatable: Resources;
  readonly taints: readonly Taint[];
  readonly unschedulable: boolean;
  /** Its `Ready` condition is false or unknown. Scheduling goes by the taints that follow from that. */
  readonly notReady?: boolean;
  readonly declaredFeatures: readonly string[];
  /** When its maintenance begins. NaN if the annotation that says so cannot be read. */
  readonly unavailableFrom: number | undefined;
  /** Bytes, by each name of each image. */
  readonly images: ReadonlyMap<string, number>;
  readonly cards: CardSet | undefined;
  /** The extended resources that a DeviceClass serves here. The cache sets them, and counts them in `allocatable`. */
  readonly served?: readonly string[];
  /** HAMi's node lock, as written. */
  readonly lock: string | undefined;
}

/** Why a pod waits. */
export interface Status {
  /** `Unschedulable` only when more nodes would help, because autoscalers buy nodes for it. */
  readonly reason:
    | 'Unschedulable'
    | 'SchedulerError'
    | 'WaitingForGang'
    | 'WaitingForQueue'
    | 'WaitingForClaim'
    | 'WaitingForReservation'
    | 'WaitingForRoom'
    | 'Invalid';
  readonly message: string;
  /** The message without its counts of nodes, if it has any. The pod is written to again only when this changes. */
  readonly cause?: string;
}
