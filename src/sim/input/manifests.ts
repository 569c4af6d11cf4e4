import type { ApiObject } from '../../model/kinds.js';
import { isFields, quote, type Fields } from '../../model/raw.js';
import { decodeText } from '../../runtime/text.js';
import { fieldsAt, kindOf, STORED_KINDS } from '../objects.js';
import { FieldError, FieldReader } from './fields.js';
import { isWorkload, WORKLOAD_TYPES } from './workloads.js';
import { lineOf, parseDocuments, type Path } from './yaml.js';

export const INPUT_BYTES_MAX = 256 * 2 ** 20;

const looseSpelling = (type: string): string => type.normalize('NFKC').toLowerCase().replace(/\W/g, '');
/** Skipping a `node` as an unknown kind would give a wrong answer that looks right. */
const SPELLINGS = new Map(
  Object.values(STORED_KINDS)
    .flatMap(({ apiVersions, kind }) => apiVersions.map((apiVersion) => `${apiVersion} ${kind}`))
    .concat(WORKLOAD_TYPES)
    .map((type) => [looseSpelling(type), type]),
);

/** The file is well-formed, and nothing in it looks like an attempt at a Kubernetes object. */
export class NotManifests extends Error {}

const looksLikeObject = (value: unknown): boolean =>
  isFields(value) && ['kind', 'metadata', 'spec', 'items'].some((key) => key in value);

const origins = new WeakMap<ApiObject, () => string>();

/**
 * Reads Kubernetes objects from YAML or JSON: documents, Lists or both. Of a kind that has no bearing on scheduling,
 * only the type and name are kept. Throws an error of the form `source:line: cause`.
 */
export function parseManifests(input: string | Uint8Array, source = 'input'): ApiObject[] {
  if (input.length > INPUT_BYTES_MAX) throw tooLarge(source);
  const text = typeof input === 'string' ? input.replace(/^\uFEFF/, '') : decodeText(input);
  const placeOf = (path: Path): string => `${source}:${lineOf(text, path)}`;
  const reader = new FieldReader(text.length);
  const objects: ApiObject[] = [];

  const collect = (value: unknown, path: Path, implied?: Fields): void => {
    reader.visit(path);
    if (value === null || value === undefined) return;
    if (Array.isArray(value)) return value.forEach((item, index) => collect(item, [...path, index], implied));
    if (!isFields(value))
      throw new FieldError(path, 'is not a Kubernetes object, which is a mapping with apiVersion and kind');
    const typed = { ...implied, ...value };
    const { apiVersion, kind } = typed;
    if (typeof kind !== 'string') throw new FieldError(path, 'has no kind');
    if ('items' in value && looseSpelling(kind).endsWith('list')) {
      // The items of a PodList, straight from the API server, do not repeat their kind.
      return collect(value.items, [...path, 'items'], { apiVersion, kind: /^(\w+)List$/.exec(kind)?.[1] });
    }
    if (typeof apiVersion !== 'string') throw new FieldError(path, 'has no apiVersion');
    const { name, generateName } = fieldsAt(typed, 'metadata');
    const head = {
      apiVersion,
      kind,
      metadata: { name: nameOf(name) ?? `${nameOf(generateName) ?? ''}${objects.length}` },
    };
    if (!kindOf(head) && !isWorkload(head)) {
      const meant = SPELLINGS.get(looseSpelling(`${apiVersion} ${kind}`));
      if (meant)
        throw new FieldError([...path, 'kind'], `is misspelt: ${quote(`${apiVersion} ${kind}`)} for "${meant}"`);
      return void objects.push(head);
    }
    try {
      const read = reader.object(typed, path) as ApiObject;
      if (!nameOf(name) && !nameOf(generateName)) throw new FieldError([...path, 'metadata', 'name'], 'is missing');
      const object = { ...read, metadata: { ...read.metadata, ...head.metadata } };
      origins.set(object, () => placeOf(path));
      objects.push(object);
    } catch (error) {
      if (!(error instanceof FieldError)) throw error;
      const subject = nameOf(name) ? `${kind} ${head.metadata.name}` : kind;
      throw new Error(
        `${placeOf(error.path)}: ${subject}: ${fieldName(error.path.slice(path.length))} ${error.message}`,
        { cause: error },
      );
    }
  };

  const documents = parseDocuments(text, source);
  try {
    documents.forEach((document, index) => collect(document, [index]));
  } catch (error) {
    if (!(error instanceof FieldError)) throw error;
    const subject = error.path.at(-1) === 'kind' ? 'type' : error.path.length > 1 ? 'item' : 'document';
    const Fault = documents.flat().some(looksLikeObject) ? Error : NotManifests;
    throw new Fault(`${placeOf(error.path)}: this ${subject} ${error.message}`, {
      cause: error,
    });
  }
  return objects;
}

export function tooLarge(source: string): Error {
  return new Error(`${source}: the input is larger than the limit of ${INPUT_BYTES_MAX / 2 ** 20} MiB`);
}

/** Names an object for an error, with its file and line if `parseManifests` read it. */
export function describeOrigin(object: ApiObject): string {
  const place = origins.get(object)?.();
  return `${place ? `${place}: ` : ''}${object.kind} ${object.metadata.name}`;
}

function nameOf(value: unknown): string | undefined {
  return typeof value === 'object' || value === undefined || value === '' ? undefined : String(value);
}

function fieldName(path: Path): string {
  const name = path
    .map((key) => (typeof key === 'number' ? `[${key}]` : `.${key}`))
    .join('')
    .slice(1);
  return name.length > 120 ? `${name.slice(0, 120)}...` : name;
}
