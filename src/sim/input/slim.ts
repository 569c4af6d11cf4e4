import type { Schema } from '../../kube/protobuf/message.js';
import { SCHEMAS } from '../../kube/protobuf/schemas.js';
import type { ApiObject } from '../../model/kinds.js';
import { fields, type Fields, isFields } from '../../model/raw.js';

// Keeps only what tutti reads of an object, so that a large dump fits in memory.

export const VOLCANO_CONFIG_KEY = 'volcano-scheduler.conf';
/** How many recent values are remembered for sharing. */
const SHARED_VALUES = 20_000;

/** Fields by name. True keeps one whole. */
interface Mask {
  readonly [field: string]: Mask | true;
}

function maskOf(schema: Schema): Mask {
  const entries = schema.flatMap((field): [string, Mask | true][] => {
    if (field?.type === 'inline') return Object.entries(maskOf(field.schema!));
    return field ? [[field.name, field.schema ? maskOf(field.schema) : true]] : [];
  });
  return Object.fromEntries(entries);
}

/** Adds the fields that only admission and the stand-in controllers read. */
function widen(mask: Mask, ...paths: string[]): Mask {
  const add = (within: Mask, [field, ...rest]: string[]): Mask => ({
    ...within,
    [field!]: rest.length > 0 ? add(within[field!] as Mask, rest) : true,
  });
  return paths.reduce((wider, path) => add(wider, path.split('.')), mask);
}

const METADATA = maskOf(SCHEMAS.Pod).metadata!;
const COMMON = ['apiVersion', 'kind', 'metadata.generateName'];

const MASKS = new Map<string, Mask>([
  [
    'v1 Pod',
    widen(
      maskOf(SCHEMAS.Pod),
      ...COMMON,
      'metadata.deletionGracePeriodSeconds',
      'spec.priorityClassName',
      'spec.runtimeClassName',
      'spec.volumes.ephemeral',
      'status.extendedResourceClaimStatus',
    ),
  ],
  ['v1 Node', widen(maskOf(SCHEMAS.Node), ...COMMON, 'status.capacity')],
  ['v1 ConfigMap', widen({ metadata: METADATA, data: { [VOLCANO_CONFIG_KEY]: true } }, ...COMMON)],
]);

/** Every pod or node annotation that any dialect reads is among these. */
const READ_ANNOTATION =
  /^(gpu-|pod-group-name$)|(tutti\.scheduler|kai\.scheduler|volcano\.sh|koordinator\.sh|hami\.io|nvidia\.com|yunikorn\.apache\.org|kueue\.x-k8s\.io|scheduling\.(sigs\.|x-)?k8s\.io)\//;
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** A value of the wrong type is kept, for the reader of fields to name. */
function pick(value: unknown, mask: Mask | true): unknown {
  if (mask === true || typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => (Array.isArray(item) ? item : pick(item, mask)));
  const kept: Record<string, unknown> = {};
  for (const [field, item] of Object.entries(value))
    if (Object.hasOwn(mask, field)) kept[field] = pick(item, mask[field]!);
  return kept;
}

export function slim(object: ApiObject): ApiObject {
  const mask = MASKS.get(`${object.apiVersion} ${object.kind}`);
  const kept = (mask ? pick(object, mask) : { ...object }) as Record<string, unknown>;
  const { annotations } = fields(kept.metadata);
  if (isFields(annotations)) {
    const read = Object.entries(annotations).filter(([key]) =>
      mask ? READ_ANNOTATION.test(key) : key !== LAST_APPLIED,
    );
    kept.metadata = { ...fields(kept.metadata), annotations: Object.fromEntries(read) };
  }
  const { volumes } = fields(kept.spec);
  // A volume that is only a name is of a kind that has no bearing on scheduling, and its name is often unique.
  if (mask && Array.isArray(volumes))
    kept.spec = {
      ...fields(kept.spec),
      volumes: volumes.filter((volume) => !isFields(volume) || Object.keys(volume).length > 1),
    };
  return kept as ApiObject;
}

/** Copies objects so that their equal parts are one value, and none keeps alive the text that it was cut from. */
export class Sharing {
  readonly #known = new Map<string, unknown>();

  copy(object: ApiObject): ApiObject {
    const within = (part: Fields): Fields =>
      Object.fromEntries(Object.entries(part).map(([field, value]) => [field, this.#share(value)]));
    const parts = Object.entries(object).map(([field, part]) => [
      field,
      isFields(part) ? within(part) : this.#share(part),
    ]);
    return Object.fromEntries(parts) as ApiObject;
  }

  #share(value: unknown): unknown {
    if (typeof value !== 'object' && typeof value !== 'string') return value;
    const key = JSON.stringify(value);
    if (this.#known.size >= SHARED_VALUES) this.#known.clear();
    return this.#known.get(key) ?? this.#known.set(key, JSON.parse(key)).get(key);
  }
}
