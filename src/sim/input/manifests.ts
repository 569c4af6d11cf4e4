import { type ApiObject, KINDS } from '../../model/kinds.js';
import { type Fields, isFields, quote } from '../../model/raw.js';
import { decodeText } from '../../runtime/text.js';
import { fieldsAt, kindOf } from '../objects.js';
import { FieldError, FieldReader } from './fields.js';
import { JsonCutter } from './json-cutter.js';
import { type Cutter, type Piece, Unparsed, WHOLE_CHARACTERS } from './pieces.js';
import { type Sharing, slim } from './slim.js';
import { isWorkload, WORKLOAD_TYPES } from './workloads.js';
import { YamlCutter } from './yaml-cutter.js';
import { lineOf, parseDocuments, type Path } from './yaml.js';

const looseSpelling = (type: string): string => type.normalize('NFKC').toLowerCase().replace(/\W/g, '');
/** Skipping a `node` as an unknown kind would give a wrong answer that looks right. */
const SPELLINGS = new Map(
  Object.values(KINDS)
    .flatMap(({ apiVersions, kind }) => apiVersions.map((apiVersion) => `${apiVersion} ${kind}`))
    .concat(WORKLOAD_TYPES)
    .map((type) => [looseSpelling(type), type]),
);

/** The file is well-formed, and nothing in it looks like an attempt at a Kubernetes object. */
export class NotManifests extends Error {}

const looksLikeObject = (value: unknown): boolean =>
  isFields(value) && ['kind', 'metadata', 'spec', 'items'].some((key) => key in value);

/** Where each object was read. It holds no text of the file. */
const origins = new WeakMap<
  ApiObject,
  { readonly source: string; readonly line: number; readonly item: number | undefined }
>();

/**
 * Reads Kubernetes objects from YAML or JSON: documents, Lists or both. Of a kind that has no bearing on scheduling,
 * only the type and name are kept. Throws an error of the form `source:line: cause`.
 */
export function parseManifests(input: string | Uint8Array, source = 'input'): ApiObject[] {
  const text = typeof input === 'string' ? input.replace(/^\uFEFF/, '') : decodeText(input);
  const objects: ApiObject[] = [];
  const reader = new ManifestReader(source, (object) => objects.push(object));
  for (let from = 0; from < text.length; from += WHOLE_CHARACTERS)
    reader.write(text.slice(from, from + WHOLE_CHARACTERS));
  reader.end();
  return objects;
}

/** As `parseManifests`, for one file that comes in chunks. With `sharing`, it keeps only the fields that tutti reads. */
export class ManifestReader {
  readonly #source: string;
  readonly #emit: (object: ApiObject) => void;
  readonly #sharing: Sharing | undefined;
  readonly #cutter = cutterFor((piece) => this.#read(piece));
  readonly #fields = new FieldReader();
  #count = 0;
  #sawObject = false;
  /** The first document that is no object. It is a fault only in a file that has objects, or was named. */
  #stray: string | undefined;

  constructor(source: string, emit: (object: ApiObject) => void, sharing?: Sharing) {
    this.#source = source;
    this.#emit = emit;
    this.#sharing = sharing;
  }

  write(text: string): void {
    this.#placing(0, () => this.#cutter.write(text));
  }

  end(): void {
    this.#placing(0, () => this.#cutter.end());
    if (this.#stray) throw new NotManifests(this.#stray);
  }

  #placing<T>(linesBefore: number, parse: () => T): T {
    try {
      return parse();
    } catch (error) {
      if (!(error instanceof Unparsed)) throw error;
      throw new Error(`${this.#source}:${linesBefore + error.line}: ${error.message}`, { cause: error });
    }
  }

  #read(piece: Piece): void {
    const { text, linesBefore, listHead } = piece;
    const documents = this.#placing(linesBefore, () => parseDocuments(text));
    const named = (key: string): string | undefined =>
      new RegExp(`(?:^|")${key}"?: *["']?([\\w./-]+)`, 'm').exec(listHead!)?.[1];
    const list =
      listHead === undefined ? undefined : { apiVersion: named('apiVersion'), kind: named('kind') ?? 'List' };
    this.#fields.allow(text.length);
    this.#sawObject ||= documents.flat().some(looksLikeObject);
    try {
      documents.forEach((document, index) => this.#collect(piece, document, [index], list));
    } catch (error) {
      if (!(error instanceof FieldError)) throw error;
      const subject = error.path.at(-1) === 'kind' ? 'type' : error.path.length > 1 ? 'item' : 'document';
      this.#stray ??= `${this.#placeOf(piece, error.path)}: this ${subject} ${error.message}`;
    }
    if (this.#stray && this.#sawObject) throw new Error(this.#stray);
  }

  #placeOf({ text, linesBefore }: Piece, path: Path): string {
    return `${this.#source}:${linesBefore + lineOf(text, path)}`;
  }

  #collect(piece: Piece, value: unknown, path: Path, implied?: Fields): void {
    this.#fields.visit(path);
    if (value === null || value === undefined) return;
    if (Array.isArray(value))
      return value.forEach((item, index) => this.#collect(piece, item, [...path, index], implied));
    if (!isFields(value))
      throw new FieldError(path, 'is not a Kubernetes object, which is a mapping with apiVersion and kind');

    const typed = { ...implied, ...value };
    const { apiVersion, kind } = typed;
    const advice = piece.listHead === undefined ? '' : '; a List this large must give its own kind before its items';
    if (typeof kind !== 'string') throw new FieldError(path, `has no kind${advice}`);
    if ('items' in value && looseSpelling(kind).endsWith('list')) {
      // The items of a PodList, straight from the API server, do not repeat their kind.
      return this.#collect(piece, value.items, [...path, 'items'], { apiVersion, kind: /^(\w+)List$/.exec(kind)?.[1] });
    }
    if (typeof apiVersion !== 'string') throw new FieldError(path, 'has no apiVersion');

    const { name, generateName } = fieldsAt(typed, 'metadata');
    const head = {
      apiVersion,
      kind,
      metadata: { name: nameOf(name) ?? `${nameOf(generateName) ?? ''}${this.#count}` },
    };
    const isRead = kindOf(head) || isWorkload(head);
    const meant = !isRead && SPELLINGS.get(looseSpelling(`${apiVersion} ${kind}`));
    if (meant) throw new FieldError([...path, 'kind'], `is misspelt: ${quote(`${apiVersion} ${kind}`)} for "${meant}"`);

    const read = isRead ? this.#readFields(piece, typed as ApiObject, path, head.metadata.name) : head;
    const object = this.#sharing?.copy(read) ?? read;
    const skipped = /^(?:(?:---)?[ \t]*(?:#.*)?\r?\n)*/.exec(piece.text.slice(0, 4096))![0];
    const item =
      path.length > 1 && (piece.listHead === undefined || path.at(-1) !== 0) ? Number(path.at(-1)) + 1 : undefined;
    origins.set(object, { source: this.#source, line: piece.linesBefore + skipped.split('\n').length, item });
    this.#count++;
    this.#emit(object);
  }

  #readFields(piece: Piece, object: ApiObject, path: Path, name: string): ApiObject {
    const given = fieldsAt(object, 'metadata');
    try {
      const read = this.#fields.object(this.#sharing ? slim(object) : object, path) as ApiObject;
      if (!nameOf(given.name) && !nameOf(given.generateName))
        throw new FieldError([...path, 'metadata', 'name'], 'is missing');
      return { ...read, metadata: { ...read.metadata, name } };
    } catch (error) {
      if (!(error instanceof FieldError)) throw error;
      const subject = nameOf(given.name) ? `${object.kind} ${name}` : object.kind;
      throw new Error(
        `${this.#placeOf(piece, error.path)}: ${subject}: ${fieldName(error.path.slice(path.length))} ${error.message}`,
        { cause: error },
      );
    }
  }
}

/** Runs `work`, and puts the object's name before any error, with its file and line if it was read from one. */
export function atOrigin<T>(object: ApiObject, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    throw new Error(`${describeOrigin(object)}: ${(cause as Error).message}`, { cause });
  }
}

export function describeOrigin(object: ApiObject): string {
  const origin = origins.get(object);
  const place = origin ? `${origin.source}:${origin.line}: ${origin.item ? `item ${origin.item}: ` : ''}` : '';
  return `${place}${object.kind} ${object.metadata.name}`;
}

/** Reads the start of the text, to choose between the two formats. */
function cutterFor(emit: (piece: Piece) => void): Cutter {
  let start = '';
  let cutter: Cutter | undefined;
  const choose = (isJson: boolean): void => {
    cutter = isJson ? new JsonCutter(emit) : new YamlCutter(emit);
    cutter.write(start);
  };
  return {
    write(text) {
      if (cutter) return cutter.write(text);
      start += text;
      if (start.length > WHOLE_CHARACTERS) choose(/^\s*(\[\s*)?\{\s*"/.test(start));
    },
    end() {
      // JSON is YAML too.
      if (!cutter) choose(false);
      cutter!.end();
    },
  };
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
