// HTTP/2 frames (RFC 9113) on a socket.
import type { Socket } from 'node:net';
import type { Bytes } from '../bytes.js';

export const Frame = { data: 0, headers: 1, reset: 3, settings: 4, ping: 6, goAway: 7, window: 8, continuation: 9 };
export const Flag = { endStream: 1, ack: 1, endHeaders: 4, padded: 8, priority: 0x20 };
/** The size that every peer accepts, and the most that we do. */
export const PAYLOAD_MAX = 16_384;
const HEAD_BYTES = 9;
const PREFACE = 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n';

export type FrameHandler = (type: number, flags: number, streamId: number, payload: Buffer) => void;

export function uint32(value: number): Bytes {
  return String.fromCharCode(value >>> 24, (value >> 16) & 0xff, (value >> 8) & 0xff, value & 0xff);
}

/** A data or headers frame's payload without its padding and priority. */
export function contentOf(type: number, flags: number, payload: Buffer): Buffer {
  const padded = (flags & Flag.padded) !== 0;
  const start = (padded ? 1 : 0) + (type === Frame.headers && flags & Flag.priority ? 5 : 0);
  if (start === 0) return payload;
  const end = payload.length - (padded ? payload.readUInt8(0) : 0);
  if (end < start) throw new Error('a frame is shorter than its padding');
  return payload.subarray(start, end);
}

export class Wire {
  #outgoing = PREFACE;
  #flushing = false;
  #unread: Buffer | undefined;

  constructor(private readonly socket: Socket) {}

  /** Frames written together leave together, before any timer or other I/O can come between. */
  write(type: number, flags: number, streamId: number, payload: Bytes): void {
    this.#outgoing += uint32((payload.length << 8) | type) + String.fromCharCode(flags) + uint32(streamId) + payload;
    if (this.#flushing) return;
    this.#flushing = true;
    process.nextTick(this.#flush);
  }

  readonly #flush = (): void => {
    if (this.#outgoing && this.socket.writable) this.socket.write(this.#outgoing, 'latin1');
    this.#outgoing = '';
    this.#flushing = false;
  };

  /** Hands over each frame that `chunk` completes. */
  read(chunk: Buffer, handle: FrameHandler): void {
    const bytes = this.#unread ? Buffer.concat([this.#unread, chunk]) : chunk;
    let at = 0;
    while (bytes.length - at >= HEAD_BYTES && !this.socket.destroyed) {
      const length = bytes.readUIntBE(at, 3);
      if (length > PAYLOAD_MAX) return void this.socket.destroy(new Error('the server sent a frame that is too long'));
      const end = at + HEAD_BYTES + length;
      if (end > bytes.length) break;
      const streamId = bytes.readUInt32BE(at + 5) & 0x7fffffff;
      handle(bytes[at + 3]!, bytes[at + 4]!, streamId, bytes.subarray(at + HEAD_BYTES, end));
      at = end;
    }
    this.#unread = at < bytes.length ? bytes.subarray(at) : undefined;
  }
}
