// Writes objects as an API server's protobuf.
import type { Field, Schema } from '../../src/kube/protobuf/message.js';
import { SCHEMAS } from '../../src/kube/protobuf/schemas.js';

type Json = Record<string, unknown>;

function varint(value: number): Buffer {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Buffer.from([...bytes, Number(rest)]);
}
const numeric = (number: number, value: number) => Buffer.concat([varint(number * 8), varint(value)]);
export function nested(number: number, ...parts: (Buffer | string)[]): Buffer {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([varint(number * 8 + 2), varint(body.length), body]);
}

function encodeField(number: number, { type, schema }: Field, value: unknown): Buffer[] {
  if (schema) return [value].flat().map((item) => nested(number, encode(item as Json, schema)));
  if (type === 'quantity') return [nested(number, nested(1, value as string))];
  if (type === 'time') return [nested(number, numeric(1, Date.parse(value as string) / 1000))];
  if (type.startsWith('string') && type !== 'stringMap')
    return [value].flat().map((item) => nested(number, item as string));
  if (!type.endsWith('Map')) return [numeric(number, Number(value))];
  return Object.entries(value as Record<string, string>).map(([key, item]) =>
    nested(number, nested(1, key), nested(2, type === 'stringMap' ? item : nested(1, item))),
  );
}

/** Every message also gets fields from a future version, of each wire type. */
export function encode(object: Json, schema: Schema): Buffer {
  const known = schema.flatMap((field, number) => {
    const value = field?.type === 'inline' ? object : field && object[field.name];
    return value === undefined ? [] : encodeField(number, field!, value);
  });
  const future = [
    numeric(90, -1),
    nested(91, 'x'),
    varint(92 * 8 + 1),
    Buffer.alloc(8),
    varint(93 * 8 + 5),
    Buffer.alloc(4),
  ];
  return Buffer.concat([...known, ...future]);
}

export const envelope = (kind: string, ...body: Buffer[]) =>
  Buffer.concat([
    Buffer.from('k8s\0'),
    nested(1, nested(1, 'v1'), nested(2, kind)),
    nested(2, ...body),
    nested(3),
    nested(4),
  ]);

export function frame(type: string, object: Json, kind: keyof typeof SCHEMAS = 'Pod'): Buffer {
  const event = Buffer.concat([nested(1, type), nested(2, nested(1, envelope(kind, encode(object, SCHEMAS[kind]))))]);
  const length = Buffer.alloc(4);
  length.writeUInt32BE(event.length);
  return Buffer.concat([length, event]);
}
