// The one model that every dialect of queue is read into.
import { parseElasticQuota } from './dialects/elastic-quota.js';
import { parseKaiQueue } from './dialects/kai-queue.js';
import { parseVolcanoQueue } from './dialects/volcano-queue.js';
import type { QueueId } from './gang.js';
import type { ApiObject } from './kinds.js';
import { fields, withProblem } from './raw.js';
import { parseTimeLimit } from './time.js';
import type { Resources } from './types.js';

export interface QueueSpec {
  readonly id: QueueId;
  /** For messages. */
  readonly name: string;
  readonly parent: QueueId | undefined;
  /** With zero, it has no share beyond what it deserves, and borrows after its siblings. */
  readonly weight: number;
  readonly priority: number;
  /** Kept from other queues even while idle. */
  readonly guarantee: Resources;
  /** Lent while idle, and reclaimed when needed. */
  readonly deserved: Resources;
  /** An omitted resource is uncapped. */
  readonly cap: Resources;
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

const PARSERS = { volcanoQueue: parseVolcanoQueue, kaiQueue: parseKaiQueue, elasticQuota: parseElasticQuota };

export type QueueKind = keyof typeof PARSERS;

export function parseQueue(kind: QueueKind, object: ApiObject): QueueSpec {
  return withProblem((complain) => ({
    ...PARSERS[kind](object, complain),
    timeLimitMs: parseTimeLimit(fields(object.metadata.annotations), complain),
  }));
}
