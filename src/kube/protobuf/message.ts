// Reads a message into the object that its JSON form would parse to, keeping only the fields that a schema names.
import type { Reader } from './reader.js';

export type Json = Record<string, unknown>;

/** Scalars are left out when empty, zero or false, as in JSON. The `exact` types are for fields where zero shows. */
type Scalar = 'string' | 'integer' | 'exactInteger' | 'boolean' | 'exactBoolean' | 'time' | 'quantity';
type Collection = 'strings' | 'stringMap' | 'quantityMap';

export interface Field {
  readonly name: string;
  /** The fields of an `inline` message belong to its parent. */
  readonly type: Scalar | Collection | 'message' | 'messages' | 'inline';
  readonly schema: Schema | undefined;
}

/** Indexed by field number. */
export type Schema = readonly (Field | undefined)[];

type FieldSpec =
  | string
  | readonly [name: string, type: Scalar | Collection]
  | readonly [name: string, type: 'message' | 'messages' | 'inline', schema: Schema];

/** A bare name is a string field. */
export function schema(specs: Record<number, FieldSpec>): Schema {
  const length = Math.max(0, ...Object.keys(specs).map(Number)) + 1;
  return Array.from({ length }, (_, number): Field | undefined => {
    const spec = specs[number];
    if (typeof spec === 'string') return { name: spec, type: 'string', schema: undefined };
    return spec && { name: spec[0], type: spec[1], schema: spec[2] };
  });
}

let lastSeconds = NaN;
let lastTime = '';

function readTime(reader: Reader): string | undefined {
  const outer = reader.enter();
  let seconds: number | undefined;
  for (let number; (number = reader.field());) {
    if (number === 1) seconds = reader.integer();
    else reader.skip();
  }
  reader.leave(outer);
  if (seconds === undefined) return undefined;
  // Neighbouring objects were mostly made in the same second, and formatting a date is slow.
  if (seconds !== lastSeconds) {
    lastTime = new Date(seconds * 1000).toISOString().replace('.000', '');
    lastSeconds = seconds;
  }
  return lastTime;
}

function readQuantity(reader: Reader): string {
  const outer = reader.enter();
  if (reader.field() !== 1) throw new Error('a quantity has no amount');
  const amount = reader.string();
  reader.leave(outer);
  return amount;
}

function readEntry(reader: Reader, map: Json, quantities: boolean): void {
  const outer = reader.enter();
  let key = '';
  let value = '';
  for (let number; (number = reader.field());) {
    if (number === 1) key = reader.string();
    else if (number === 2) value = quantities ? readQuantity(reader) : reader.string();
    else throw new Error('a map entry has a stray field');
  }
  reader.leave(outer);
  if (key === '__proto__') Object.defineProperty(map, key, { value, enumerable: true, configurable: true });
  else map[key] = value;
}

function append(into: Json, name: string, item: unknown): void {
  const items = into[name] as unknown[] | undefined;
  if (items) items.push(item);
  else into[name] = [item];
}

/** Reads the nested message at the cursor. */
export function readMessage(reader: Reader, fields: Schema, into: Json = {}): Json {
  const outer = reader.enter();
  for (let number; (number = reader.field());) {
    const field = number < fields.length ? fields[number] : undefined;
    if (!field) {
      reader.skip();
      continue;
    }
    const { name } = field;
    let value: unknown;
    switch (field.type) {
      case 'string':
        value = reader.string();
        break;
      case 'message':
        value = readMessage(reader, field.schema!);
        break;
      case 'messages':
        append(into, name, readMessage(reader, field.schema!));
        break;
      case 'stringMap':
      case 'quantityMap':
        readEntry(reader, (into[name] ??= {}) as Json, field.type === 'quantityMap');
        break;
      case 'integer':
        value = reader.integer();
        break;
      case 'exactInteger':
        into[name] = reader.integer();
        break;
      case 'time':
        value = readTime(reader);
        break;
      case 'quantity':
        value = readQuantity(reader);
        break;
      case 'boolean':
        value = reader.integer() !== 0;
        break;
      case 'exactBoolean':
        into[name] = reader.integer() !== 0;
        break;
      case 'strings':
        append(into, name, reader.string());
        break;
      case 'inline':
        readMessage(reader, field.schema!, into);
    }
    if (value) into[name] = value;
  }
  reader.leave(outer);
  return into;
}
