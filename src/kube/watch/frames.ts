// Splits a watch's bytes into events. Both splitters throw on damage.
import { checkFrameLength, decodeEvent, type ProtobufKind, type WatchEvent } from '../protobuf/codec.js';

/** Far above the few megabytes that etcd lets an object have. */
const FRAME_MAX_BYTES = 64 * 2 ** 20;
const LENGTH_BYTES = 4;
/** Enough of a frame to hold the event's type and the length of its object. */
const HEAD_BYTES = 24;
const NEWLINE = 0x0a;

/** Takes the next piece of the stream and returns the events that it completes. */
export type Splitter = (chunk: Buffer) => WatchEvent[];

export function protobufSplitter(kind: ProtobufKind): Splitter {
  let held: Buffer[] = [];
  let heldBytes = 0;
  let neededBytes = 0;
  return (chunk) => {
    const events: WatchEvent[] = [];
    held.push(chunk);
    heldBytes += chunk.length;
    if (heldBytes < neededBytes) return events;

    const bytes = held.length === 1 ? chunk : Buffer.concat(held, heldBytes);
    let at = 0;
    neededBytes = 0;
    while (bytes.length - at >= LENGTH_BYTES) {
      const length = bytes.readUInt32BE(at);
      const start = at + LENGTH_BYTES;
      if (length > FRAME_MAX_BYTES) throw new Error('a frame is too long');
      if (start + length > bytes.length) {
        if (bytes.length - start < HEAD_BYTES) break;
        checkFrameLength(bytes.subarray(start), length);
        neededBytes = LENGTH_BYTES + length;
        break;
      }
      at = start + length;
      events.push(decodeEvent(bytes.subarray(start, at), kind));
    }
    heldBytes = bytes.length - at;
    held = heldBytes > 0 ? [bytes.subarray(at)] : [];
    return events;
  };
}

export function jsonSplitter(): Splitter {
  let held: Buffer[] = [];
  let heldBytes = 0;
  return (chunk) => {
    const events: WatchEvent[] = [];
    let at = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, at)) >= 0; at = end + 1) {
      const tail = chunk.subarray(at, end);
      const line = (heldBytes > 0 ? Buffer.concat([...held, tail]) : tail).toString();
      if (line.trim()) events.push(JSON.parse(line) as WatchEvent);
      held = [];
      heldBytes = 0;
    }
    if (at < chunk.length) held.push(chunk.subarray(at));
    heldBytes += chunk.length - at;
    if (heldBytes > FRAME_MAX_BYTES) throw new Error('a line is too long');
    return events;
  };
}
