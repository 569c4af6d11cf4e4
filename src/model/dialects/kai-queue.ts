// KAI's Queue. Its amounts are plain numbers, where -1 is unlimited and an absent one is 0.
import { parseDuration } from '../duration.js';
import type { ApiObject } from '../kinds.js';
import { GPU, NO_RESOURCES, parseNanos, unitOf } from '../quantity.js';
import type { QueueSpec } from '../queue-spec.js';
import { type Complain, fields, integer, quote, text } from '../raw.js';
import type { Resources } from '../types.js';

/** KAI counts whole GPUs, millicores and megabytes. */
const RESOURCES = [
  { field: 'gpu', name: GPU, scale: unitOf(GPU) },
  { field: 'cpu', name: 'cpu', scale: 1n },
  { field: 'memory', name: 'memory', scale: 1_000_000n },
];
const UNLIMITED = -1;
/** More than any cluster has. */
export const UNLIMITED_QUOTA = 2n ** 62n;

/** KAI's `gpu` also counts AMD's cards, and a MIG slice of N parts as N. */
function countGpus(requests: Resources): Resources {
  let counted: Map<string, bigint> | undefined;
  for (const [name, amount] of requests) {
    const each = name === 'amd.com/gpu' ? '1' : name.startsWith('nvidia.com/mig-') && /mig-(\d{1,3})g/.exec(name)?.[1];
    if (!each) continue;
    (counted ??= new Map(requests)).delete(name);
    counted.set(GPU, (counted.get(GPU) ?? 0n) + amount * BigInt(each) * unitOf(GPU));
  }
  return counted ?? requests;
}

export function parseKaiQueue(object: ApiObject, complain: Complain): Omit<QueueSpec, 'problem'> {
  const spec = fields(object.spec);
  const deserved = new Map<string, bigint>();
  const cap = new Map<string, bigint>();
  const nonPreemptibleCap = new Map<string, bigint>();
  const resourceWeights = new Map<string, number>();
  let weight: number | undefined;
  for (const { field, name, scale } of RESOURCES) {
    const written = fields(fields(spec.resources)[field]);
    const amountOf = (key: string): bigint => {
      const nanos = parseNanos(written[key] ?? 0);
      if (nanos !== undefined) return (nanos * scale) / 1_000_000_000n;
      complain(`spec.resources.${field}.${key} is ${quote(written[key])}, but must be -1, or 0 or more`);
      return 0n;
    };
    const quota = written.quota === UNLIMITED ? UNLIMITED_QUOTA : amountOf('quota');
    if (quota > 0n) deserved.set(name, quota);
    if (written.quota !== UNLIMITED) nonPreemptibleCap.set(name, quota);
    if (written.limit !== UNLIMITED) cap.set(name, amountOf('limit'));
    resourceWeights.set(name, Math.max(0, Number(text(written.overQuotaWeight)) || 0));
    // The weight of a resource that the queue may not use says nothing.
    if (cap.get(name) !== 0n) weight ??= resourceWeights.get(name);
  }
  const runtimeOf = (key: string): number | undefined => {
    const written = text(spec[key]);
    const ms = written === undefined ? undefined : parseDuration(written);
    if (written !== undefined && ms === undefined)
      complain(`spec.${key} is ${quote(written)}, but must be a duration such as 10m`);
    return ms;
  };
  const parent = text(spec.parentQueue);
  return {
    id: `kaiQueue/${object.metadata.name}`,
    name: object.metadata.name,
    parent: parent && `kaiQueue/${parent}`,
    weight: weight ?? 0,
    resourceWeights,
    priority: integer(spec.priority) ?? 100,
    guarantee: NO_RESOURCES,
    deserved,
    cap,
    nonPreemptibleCap,
    count: countGpus,
    open: true,
    reclaimable: true,
    minRuntimeMs: { priority: runtimeOf('preemptMinRuntime'), reclaim: runtimeOf('reclaimMinRuntime') },
  };
}
