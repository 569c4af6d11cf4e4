// Kubernetes' protobuf framing. Every decoder throws on damage.
import type { ApiObject } from '../../model/kinds.js';
import type { Binding } from '../api.js';
import { type Bytes, utf8 } from '../transport/bytes.js';
import { type Json, readMessage } from './message.js';
import { Reader } from './reader.js';
import { LIST_METADATA, SCHEMAS, TYPE_METADATA } from './schemas.js';

export const PROTOBUF = 'application/vnd.kubernetes.protobuf';
/** `k8s\0` */
const MAGIC = 0x6b387300;

export type ProtobufKind = 'Pod' | 'Node';

export interface WatchEvent {
  readonly type: string;
  readonly object: ApiObject;
}

export interface Page {
  readonly metadata: { readonly resourceVersion?: string; readonly continue?: string };
  readonly items: Iterable<ApiObject>;
}

function expectField(reader: Reader, number: number): void {
  if (reader.field() !== number) throw new Error('a required field is missing');
}

/** Leaves the cursor at the object inside an envelope. */
function openEnvelope(reader: Reader, kind: string): void {
  reader.prefix(MAGIC);
  expectField(reader, 1);
  if (readMessage(reader, TYPE_METADATA).kind !== kind) throw new Error(`the object is not a ${kind}`);
  expectField(reader, 2);
}

/** Only two empty strings follow the object. Anything else is the tail of an object whose length was damaged. */
function closeEnvelope(reader: Reader): void {
  for (let number; (number = reader.field());) {
    if (number !== 3 && number !== 4) throw new Error('an envelope has a stray field');
    reader.skip();
  }
}

function readObject(reader: Reader, kind: ProtobufKind): ApiObject {
  const object = readMessage(reader, SCHEMAS[kind], { apiVersion: 'v1', kind });
  // The server writes all three, even for a bookmark.
  if (!object.metadata || !object.spec || !object.status) throw new Error(`a ${kind} is incomplete`);
  return object as ApiObject;
}

export function decodeStatus(body: Buffer): Json {
  const reader = new Reader(body);
  openEnvelope(reader, 'Status');
  return readMessage(reader, SCHEMAS.Status);
}

/** Items are decoded as they are iterated, so that a page is never in memory twice. */
export function decodePage(body: Buffer, kind: ProtobufKind): Page {
  const reader = new Reader(body);
  openEnvelope(reader, `${kind}List`);
  const outer = reader.enter();
  expectField(reader, 1);
  const metadata = readMessage(reader, LIST_METADATA);
  function* items(): Generator<ApiObject> {
    while (reader.position < reader.end) {
      expectField(reader, 2);
      yield readObject(reader, kind);
    }
    reader.leave(outer);
    closeEnvelope(reader);
  }
  return { metadata, items: items() };
}

/** Decodes a watch frame, without its length. */
export function decodeEvent(frame: Buffer, kind: ProtobufKind): WatchEvent {
  const reader = new Reader(frame);
  expectField(reader, 1);
  const type = reader.string();
  expectField(reader, 2);
  reader.enter();
  expectField(reader, 1);
  reader.enter();
  if (reader.end !== frame.length) throw new Error('an event does not fill its frame');
  openEnvelope(reader, type === 'ERROR' ? 'Status' : kind);
  const object = type === 'ERROR' ? (readMessage(reader, SCHEMAS.Status) as ApiObject) : readObject(reader, kind);
  closeEnvelope(reader);
  return { type, object };
}

/** Catches a damaged length early, from the start of a frame, where waiting for the rest would stall the watch. */
export function checkFrameLength(start: Buffer, length: number): void {
  const reader = new Reader(start);
  reader.end = length;
  expectField(reader, 1);
  reader.skip();
  expectField(reader, 2);
  reader.enter();
  if (reader.end !== length) throw new Error('an event does not fill its frame');
}

function delimited(number: number, bytes: Bytes): Bytes {
  let head = String.fromCharCode((number << 3) | 2);
  let length = bytes.length;
  for (; length >= 0x80; length >>>= 7) head += String.fromCharCode((length & 0x7f) | 0x80);
  return head + String.fromCharCode(length) + bytes;
}

const text = (number: number, value: string): Bytes => delimited(number, utf8(value));

const BINDING_HEAD = `k8s\0${delimited(1, text(1, 'v1') + text(2, 'Binding'))}`;
const NODE_KIND = text(1, 'Node');

export function encodeBinding({ namespace, name, uid, node, annotations }: Binding): Bytes {
  let metadata = text(1, name) + text(3, namespace) + text(5, uid);
  for (const key in annotations) metadata += delimited(12, text(1, key) + text(2, annotations[key]!));
  const binding = delimited(1, metadata) + delimited(2, NODE_KIND + text(3, node));
  return BINDING_HEAD + delimited(2, binding);
}
