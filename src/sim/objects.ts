// Loose views of the objects that the embedded cluster looks inside.
import { type ApiObject, type Kind, KINDS } from '../model/kinds.js';
import { type Fields, isFields } from '../model/raw.js';

/** Where an object is. The namespace defaults to `default`, and counts only for a kind that has one. */
export interface Address {
  readonly kind: Kind;
  readonly namespace?: string | undefined;
  readonly name: string;
}

export interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
}

export interface Container extends Fields {
  readonly resources?: { readonly requests?: Fields; readonly limits?: Fields };
  readonly ports?: readonly { readonly containerPort?: number; readonly hostPort?: number }[];
}

export interface PodSpec extends Fields {
  readonly containers?: readonly Container[];
  readonly initContainers?: readonly Container[];
  readonly nodeName?: string;
  readonly schedulerName?: string;
  readonly priority?: number;
  readonly priorityClassName?: string;
  readonly runtimeClassName?: string;
  readonly schedulingGates?: readonly { readonly name: string }[];
  readonly terminationGracePeriodSeconds?: number;
}

export interface PodObject extends ApiObject {
  readonly spec: PodSpec;
  readonly status: Fields & { readonly phase?: string; readonly conditions?: readonly Condition[] };
}

/** The API server's refusal of a request. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const KINDS_BY_NAME = new Map<unknown, Map<unknown, Kind>>();
for (const [stored, { kind, apiVersions }] of Object.entries(KINDS)) {
  const versions = KINDS_BY_NAME.get(kind) ?? new Map<unknown, Kind>();
  for (const apiVersion of apiVersions) versions.set(apiVersion, stored as Kind);
  KINDS_BY_NAME.set(kind, versions);
}

export function kindOf(object: ApiObject): Kind | undefined {
  return KINDS_BY_NAME.get(object.kind)?.get(object.apiVersion);
}

export function addressOf(kind: Kind, { metadata }: ApiObject): Address {
  return { kind, namespace: metadata.namespace, name: metadata.name };
}

/** The mapping at a path, or an empty one. */
export function fieldsAt(value: unknown, ...path: string[]): Fields {
  for (const key of path) value = isFields(value) ? value[key] : undefined;
  return isFields(value) ? value : {};
}

/** The mappings in a list, or none. */
export function fieldsList(value: unknown): Fields[] {
  return Array.isArray(value) ? value.filter(isFields) : [];
}

/** `{ ...base, ...added }`. For a field that `base` lacks, a spread gives every copy a hidden class of its own. */
export function extended<A extends object, B extends object>(base: A | undefined, added: B): A & B {
  return Object.assign({}, base, added);
}

export function hasFinished({ status }: PodObject): boolean {
  return status.phase === 'Succeeded' || status.phase === 'Failed';
}

/** Remembers only the last call, which is enough for the pods of one job to share a result. */
export function rememberLast<A, B, R>(compute: (a: A, b: B) => R): (a: A, b: B) => R {
  let last: { a: A; b: B; result: R } | undefined;
  return (a, b) => {
    if (!last || last.a !== a || last.b !== b) last = { a, b, result: compute(a, b) };
    return last.result;
  };
}

const formatSeconds = rememberLast<number, void, string>((seconds) =>
  new Date(seconds * 1000).toISOString().replace('.000', ''),
);

/** The API server keeps whole seconds. */
export function timestamp(ms: number): string {
  return formatSeconds(Math.floor(ms / 1000));
}
