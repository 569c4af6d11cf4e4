// Reads a queue of any dialect.
import { parseElasticQuota } from './dialects/elastic-quota.js';
import { parseKaiQueue } from './dialects/kai-queue.js';
import { parseKoordinatorQuota } from './dialects/koordinator-quota.js';
import { parseVolcanoQueue } from './dialects/volcano-queue.js';
import type { ApiObject } from './kinds.js';
import { fields, withProblem } from './raw.js';
import { parseTimeLimit } from './time.js';
import type { QueueSpec } from './queue-spec.js';

const PARSERS = {
  volcanoQueue: parseVolcanoQueue,
  kaiQueue: parseKaiQueue,
  elasticQuota: parseElasticQuota,
  koordinatorQuota: parseKoordinatorQuota,
};

export type QueueKind = keyof typeof PARSERS;

export function parseQueue(kind: QueueKind, object: ApiObject): QueueSpec {
  return withProblem((complain) => ({
    ...PARSERS[kind](object, complain),
    timeLimitMs: parseTimeLimit(fields(object.metadata.annotations), complain),
  }));
}
