// node:http2 builds a duplex stream, two header objects and an async resource for each request. Speaking the
// protocol here halves the CPU that a bind or an event costs.
import type { Socket } from 'node:net';
import type { SecureContext } from 'node:tls';
import type { Bytes } from '../bytes.js';
import type { Exchange, Head, Headers, Unprocessed } from '../exchange.js';
import { firstLineOf } from '../../failure.js';
import { decodeHead, EMPTY_TABLE, encodeHeader } from './hpack.js';
import { contentOf, Flag, Frame, PAYLOAD_MAX, uint32, Wire } from './wire.js';

const Setting = { tableSize: 1, push: 2, streamsMax: 3, window: 4 };
const NO_ERROR = 0;
const REFUSED_STREAM = 7;
const CANCEL = 8;
const DEFAULT_WINDOW = 65_535;
/** With the default window, the server drops a busy watch for being slow. */
const RECEIVE_WINDOW = 32 * 2 ** 20;
const STREAM_ID_MAX = 2 ** 31 - 1;
const HEADER_BLOCK_MAX = 2 ** 20;
const TICKS_BEFORE_PING = 3;
const TICKS_BEFORE_DEAD = 10;
const NOTHING = Buffer.alloc(0);

const setting = (id: number, value: number): Bytes => String.fromCharCode(0, id) + uint32(value);

interface Stream {
  readonly id: number;
  readonly exchange: Exchange;
  /** What flow control has kept back of the request's body. */
  unsent: Bytes;
  sendWindow: number;
  /** Bytes received since the server was last given more room. */
  consumed: number;
}

/** One HTTP/2 connection. */
export class Http2Link {
  /** Resolves once the server has said how many streams it allows. */
  readonly ready: Promise<void>;
  private greeted!: () => void;
  private readonly wire: Wire;
  private readonly streams = new Map<number, Stream>();
  private readonly origin: Bytes;
  private common: { readonly headers: Headers; readonly encoded: Bytes } | undefined;
  private nextId = 1;
  private streamsMax = 0;
  private retired = false;
  private sendWindow = DEFAULT_WINDOW;
  private streamSendWindow = DEFAULT_WINDOW;
  private consumed = 0;
  private headerBlock: Buffer = NOTHING;
  private headerFlags = 0;
  private silentTicks = 0;
  /** The first reason given for the connection's end. */
  private cause: string | undefined;

  constructor(
    authority: string,
    private readonly socket: Socket,
    readonly secureContext: SecureContext,
    onClose: () => void,
  ) {
    this.origin = encodeHeader(':scheme', 'https') + encodeHeader(':authority', authority);
    const wire = (this.wire = new Wire(socket));
    const settings = setting(Setting.tableSize, 0) + setting(Setting.push, 0) + setting(Setting.window, RECEIVE_WINDOW);
    wire.write(Frame.settings, 0, 0, settings);
    wire.write(Frame.window, 0, 0, uint32(RECEIVE_WINDOW - DEFAULT_WINDOW));

    socket.on('data', (chunk: Buffer) => wire.read(chunk, this.receive));
    socket.on('error', (error) => (this.cause ??= firstLineOf(error))).on('end', () => socket.destroy());
    this.ready = new Promise((resolve, reject) => {
      this.greeted = resolve;
      socket.on('close', () => {
        const cause = this.cause ?? 'the connection was lost';
        onClose();
        reject(new Error(cause));
        for (const { exchange } of this.streams.values()) exchange.fail(cause);
      });
    });
  }

  get hasRoom(): boolean {
    return this.streams.size < this.streamsMax && !this.retired && this.socket.writable;
  }

  send(exchange: Exchange, path: string, headers: Headers): void {
    const { method, accept, contentType, body = '' } = exchange.request;
    if (this.common?.headers !== headers)
      this.common = { headers, encoded: headers.map(([name, value]) => encodeHeader(name, value)).join('') };
    const id = this.nextId;
    let block = (id === 1 ? EMPTY_TABLE : '') + encodeHeader(':method', method) + encodeHeader(':path', path);
    block += this.origin + this.common.encoded + encodeHeader('accept', accept);
    if (contentType) block += encodeHeader('content-type', contentType);

    const stream = { id, exchange, unsent: body, sendWindow: this.streamSendWindow, consumed: 0 };
    this.streams.set(id, stream);
    exchange.abort = () => this.close(stream, true);
    for (let at = 0; at < block.length; at += PAYLOAD_MAX) {
      const flags = (at + PAYLOAD_MAX >= block.length ? Flag.endHeaders : 0) | (at === 0 && !body ? Flag.endStream : 0);
      this.wire.write(at === 0 ? Frame.headers : Frame.continuation, flags, id, block.slice(at, at + PAYLOAD_MAX));
    }
    this.sendBody(stream);
    if ((this.nextId += 2) > STREAM_ID_MAX) this.retire();
  }

  /** Called at intervals while requests are open. A peer that vanished sends no reset, so silence is probed. */
  tick(): void {
    if (this.streams.size === 0 && this.streamsMax > 0 && this.silentTicks < TICKS_BEFORE_PING) return;
    if (++this.silentTicks === TICKS_BEFORE_PING) this.wire.write(Frame.ping, 0, 0, 'anybody?');
    if (this.silentTicks >= TICKS_BEFORE_DEAD) this.destroy('the server has stopped answering');
  }

  /** Takes no more requests, and closes once the open ones have finished. */
  retire(): void {
    this.retired = true;
    if (this.streams.size === 0) this.socket.destroy();
  }

  destroy(reason: string): void {
    this.socket.destroy(new Error(reason));
  }

  private sendBody(stream: Stream): void {
    for (let size; (size = Math.min(stream.unsent.length, stream.sendWindow, this.sendWindow, PAYLOAD_MAX)) > 0;) {
      const piece = stream.unsent.slice(0, size);
      stream.unsent = stream.unsent.slice(size);
      stream.sendWindow -= size;
      this.sendWindow -= size;
      this.wire.write(Frame.data, stream.unsent ? 0 : Flag.endStream, stream.id, piece);
    }
  }

  private close(stream: Stream, reset: boolean): void {
    if (!this.streams.delete(stream.id)) return;
    if (reset) this.wire.write(Frame.reset, 0, stream.id, uint32(CANCEL));
    if (this.retired) this.retire();
  }

  private readonly receive = (type: number, flags: number, id: number, payload: Buffer): void => {
    this.silentTicks = 0;
    const stream = this.streams.get(id);
    let head: Head | undefined;
    let content: Buffer | undefined;
    // Only decoding is guarded, so that a bug in whoever takes the reply is not blamed on the server.
    try {
      if (type === Frame.data) content = this.readData(stream, flags, payload);
      else if (type === Frame.headers || type === Frame.continuation) head = this.readHead(type, flags, payload);
      else this.control(type, flags, id, payload);
    } catch (error) {
      return this.destroy(`the server broke the rules of HTTP/2: ${firstLineOf(error)}`);
    }
    if (!stream) return;
    if (head && head.status >= 200) stream.exchange.begin(head);
    if (content?.length) stream.exchange.take(content);
    if ((content ? flags : head ? this.headerFlags : 0) & Flag.endStream) {
      this.close(stream, stream.unsent !== '');
      stream.exchange.finish();
    }
  };

  private readData(stream: Stream | undefined, flags: number, payload: Buffer): Buffer {
    if ((this.consumed += payload.length) > RECEIVE_WINDOW / 2) {
      this.wire.write(Frame.window, 0, 0, uint32(this.consumed));
      this.consumed = 0;
    }
    if (stream && (stream.consumed += payload.length) > RECEIVE_WINDOW / 2) {
      this.wire.write(Frame.window, 0, stream.id, uint32(stream.consumed));
      stream.consumed = 0;
    }
    return contentOf(Frame.data, flags, payload);
  }

  /** Undefined until the block's last frame. */
  private readHead(type: number, flags: number, payload: Buffer): Head | undefined {
    if (type === Frame.headers) this.headerFlags = flags;
    const block = type === Frame.headers ? contentOf(type, flags, payload) : Buffer.concat([this.headerBlock, payload]);
    if (block.length > HEADER_BLOCK_MAX) throw new Error('the headers are too long');
    this.headerBlock = flags & Flag.endHeaders ? NOTHING : block;
    return flags & Flag.endHeaders ? decodeHead(block) : undefined;
  }

  private control(type: number, flags: number, id: number, payload: Buffer): void {
    const stream = this.streams.get(id);
    if (type === Frame.window) {
      const more = payload.readUInt32BE(0) & 0x7fffffff;
      if (id === 0) this.sendWindow += more;
      else if (stream) stream.sendWindow += more;
      for (const open of this.streams.values()) this.sendBody(open);
    } else if (type === Frame.reset && stream) {
      const code = payload.readUInt32BE(0);
      this.abandon(
        stream,
        code === REFUSED_STREAM ? 'refused' : undefined,
        `the server reset the stream with code ${code}`,
      );
    } else if (type === Frame.goAway) {
      this.goAway(payload.readUInt32BE(0) & 0x7fffffff, payload.readUInt32BE(4));
    } else if (type === Frame.ping && !(flags & Flag.ack)) {
      this.wire.write(Frame.ping, Flag.ack, 0, payload.toString('latin1'));
    } else if (type === Frame.settings && !(flags & Flag.ack)) {
      this.applySettings(payload);
    }
  }

  private goAway(lastTaken: number, code: number): void {
    if (code !== NO_ERROR) this.cause ??= `the server closed the connection with code ${code}`;
    const unprocessed = code === NO_ERROR && lastTaken > 0 ? 'recycled' : 'refused';
    this.retire();
    for (const stream of this.streams.values())
      if (stream.id > lastTaken) this.abandon(stream, unprocessed, this.cause ?? 'the server is going away');
  }

  private abandon(stream: Stream, unprocessed: Unprocessed | undefined, reason: string): void {
    this.close(stream, false);
    stream.exchange.unprocessed = unprocessed;
    stream.exchange.fail(reason);
  }

  private applySettings(payload: Buffer): void {
    this.wire.write(Frame.settings, Flag.ack, 0, '');
    this.streamsMax ||= 100;
    for (let at = 0; at < payload.length; at += 6) {
      const [id, value] = [payload.readUInt16BE(at), payload.readUInt32BE(at + 2)];
      if (id === Setting.streamsMax) this.streamsMax = Math.max(1, value);
      if (id !== Setting.window) continue;
      for (const stream of this.streams.values()) stream.sendWindow += value - this.streamSendWindow;
      this.streamSendWindow = value;
    }
    for (const stream of this.streams.values()) this.sendBody(stream);
    this.greeted();
  }
}
