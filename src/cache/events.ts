import type { EventEmitter } from 'node:events';
import type { Reach } from '../model/claims/reach.js';
import type { Node, Pod } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import type { Gang } from './gang.js';
import type { NodeInfo } from './nodes.js';
import type { Reservation } from './reservations.js';

/** Real changes to the cache, with their arguments. What a transaction places, removes or reserves emits none. */
export interface ClusterEvents {
  pod: [after: Pod | undefined, before: Pod | undefined];
  node: [after: Node | undefined, before: Node | undefined];
  /** A PodGroup has come or gone, or its spec has changed. */
  group: [gang: Gang];
  /** A pod has been charged to a node or discharged, or has changed there. */
  assignedPod: [pod: Pod, nodeInfo: NodeInfo];
  /** Someone else has bound a pod, or resized one. */
  foreignBind: [pod: Pod];
  /** A pod or a reservation has given up room. */
  roomFreed: [nodeInfo: NodeInfo];
  /** A pod that would never have ended by itself has gone. */
  lastingPodGone: [];
  reservation: [after: Reservation | undefined, before: Reservation | undefined];
  reservationEnded: [];
  /** A unit under a cap has begun or ceased to ask for nodes. */
  demand: [];
  /** A hold has begun to apply to its own priority. */
  holdAged: [];
  /** A hold now waits for other pods to end. */
  holdMoved: [];
  /** A pod has run past a time limit that no one enforces, so it is no longer known when it will end. */
  limitPassed: [];
  /** A unit has joined the scheduling queue or left it. */
  unit: [key: string, unit: Unit | undefined];
  commitEnded: [unit: Unit, completed: boolean];
  /** A node's images have changed, and nothing else of it. They only score, so this lets no unit start. */
  nodeImages: [after: Node, before: Node];
  /** HAMi's lock on the node has been taken or released. */
  nodeLock: [name: string];
  priorityClass: [];
  namespace: [];
  /** The selector of a Service or a controller has changed. */
  owner: [];
  topology: [];
  /** A queue object has changed, if only in its status. */
  queue: [];
  queueSpec: [];
  /** A share that comes from a weight, and that gives a right to reclaim, has changed. */
  fairShare: [];
  /** A queue limit that turned work away may now let it through. */
  quotaFreed: [];
  /** Something that volume or device claims depend on has changed, in a way that could help a pod that waits. */
  claim: [];
  /** The same, in any way at all. */
  claimState: [];
  /** A PersistentVolumeClaim, or a volume that names it, has changed. */
  volumeClaim: [key: string];
  deviceClaim: [key: string];
  /** A plan has taken a volume or storage capacity, or given it back. This alone is emitted in a transaction too. */
  volumePicked: [reach: Reach];
  nodeDevices: [nodeName: string | undefined];
}

export type Events = EventEmitter<ClusterEvents>;
