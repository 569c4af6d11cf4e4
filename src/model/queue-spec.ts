// The one model that every dialect of queue is read into.
import type { QueueId } from './gang.js';
import { NO_RESOURCES } from './quantity.js';
import type { NodeAffinity, Resources } from './types.js';

export interface QueueSpec {
  readonly id: QueueId;
  /** For messages. */
  readonly name: string;
  readonly parent: QueueId | undefined;
  /** With zero, it has no share beyond what it deserves, and borrows after its siblings. */
  readonly weight: number;
  /** Where a dialect weighs each resource apart. Only the resources named here are then shared by weight. */
  readonly resourceWeights?: ReadonlyMap<string, number>;
  readonly priority: number;
  /** Kept from other queues even while idle. */
  readonly guarantee: Resources;
  /** Lent while idle, and reclaimed when needed. */
  readonly deserved: Resources;
  /** An omitted resource is uncapped. */
  readonly cap: Resources;
  /** A cap on the pods that may not be evicted, so that they never borrow. */
  readonly nonPreemptibleCap?: Resources;
  /** Where a dialect counts several resources as one: what some requests come to. */
  readonly count?: (requests: Resources) => Resources;
  /** The namespaces whose pods it takes, unless they name a queue. */
  readonly namespaces?: readonly string[];
  /** The nodes that its pods may use and prefer. Undefined leaves it to the parent. */
  readonly nodeAffinity?: NodeAffinity | undefined;
  /** Queues above it that have no object. */
  readonly impliedAncestors?: readonly QueueSpec[];
  /** The use that its status shows. */
  readonly allocated?: Resources;
  readonly open: boolean;
  /** Whether other queues may take back what it uses above its share. */
  readonly reclaimable: boolean;
  /** How long its pods run before they may be evicted, on each ground. Undefined leaves it to the parent. */
  readonly minRuntimeMs?: Readonly<Record<'priority' | 'reclaim', number | undefined>>;
  /** The time limit of pods that have no other. Undefined leaves it to the parent. */
  readonly timeLimitMs?: number | undefined;
  /** A bad value. The queue's pods wait with this message. */
  readonly problem: string | undefined;
}

export const unlimitedQueue = (id: QueueId, name: string): QueueSpec => ({
  id,
  name,
  parent: undefined,
  weight: 1,
  priority: 0,
  guarantee: NO_RESOURCES,
  deserved: NO_RESOURCES,
  cap: NO_RESOURCES,
  open: true,
  reclaimable: true,
  problem: undefined,
});
