import http2 from 'node:http2';
import type { OutgoingHttpHeaders } from 'node:http';
import type { Socket } from 'node:net';
import type { SecureContext } from 'node:tls';
import type { Exchange } from './exchange.js';
import { causeOf } from './failure.js';

const { NGHTTP2_CANCEL, NGHTTP2_NO_ERROR, NGHTTP2_REFUSED_STREAM } = http2.constants;
/** With the default of 64 KiB, the server drops a busy watch for being slow. */
const WINDOW_BYTES = 32 * 2 ** 20;
const TICKS_BEFORE_PING = 3;
const TICKS_BEFORE_DEAD = 10;
const WITH_BODY = { endStream: false };

/** One HTTP/2 connection. */
export class Http2Link {
  /** Resolves once the server has said how many streams it allows. */
  readonly ready: Promise<void>;
  private readonly session: http2.ClientHttp2Session;
  private streams = 0;
  private streamsMax = 0;
  private silentTicks = 0;
  private bytesRead = 0;

  constructor(
    url: URL,
    private readonly socket: Socket,
    readonly secureContext: SecureContext,
    onClose: () => void,
  ) {
    const session = (this.session = http2.connect(url.origin, {
      createConnection: () => socket,
      settings: { initialWindowSize: WINDOW_BYTES, enablePush: false },
      maxSessionMemory: 512,
    }));
    session.once('connect', () => session.destroyed || session.setLocalWindowSize(WINDOW_BYTES));
    session.once('close', onClose);
    this.ready = new Promise((resolve, reject) => {
      session.on('remoteSettings', ({ maxConcurrentStreams }: http2.Settings) => {
        this.streamsMax = Math.max(1, maxConcurrentStreams ?? 100);
        resolve();
      });
      session.on('error', reject).once('close', () => reject(new Error('the server closed the connection')));
    });
  }

  /** After a GOAWAY the session is closed to new streams, while the open ones finish. */
  get hasRoom(): boolean {
    return this.streams < this.streamsMax && !this.session.closed && !this.session.destroyed;
  }

  send(exchange: Exchange, path: string, headers: OutgoingHttpHeaders): void {
    const { method, body } = exchange.request;
    headers[':method'] = method;
    headers[':path'] = path;
    let stream: http2.ClientHttp2Stream;
    try {
      stream = this.session.request(headers, body === undefined ? undefined : WITH_BODY);
    } catch (error) {
      // Stream ids run out after a billion requests, and only a new connection has more.
      this.retire();
      return exchange.fail(causeOf(error));
    }
    this.streams++;
    let failure: unknown;
    exchange.abort = () => stream.close(NGHTTP2_CANCEL);
    stream.on('error', (error) => (failure = error));
    stream.on('response', (reply) => exchange.receive(reply[':status'] ?? 0, reply, stream));
    stream.on('close', () => {
      this.streams--;
      if (!failure && stream.rstCode === NGHTTP2_NO_ERROR) return exchange.finish();
      exchange.unprocessed = stream.rstCode === NGHTTP2_REFUSED_STREAM;
      exchange.fail(failure ? causeOf(failure) : 'the connection was lost');
    });
    if (body !== undefined) stream.end(body);
  }

  /** Called at intervals while requests are open. A peer that vanished sends no reset, so silence is probed. */
  tick(): void {
    if (this.session.destroyed) return;
    const { bytesRead } = this.socket;
    const waiting = this.streams > 0 || this.streamsMax === 0 || this.silentTicks >= TICKS_BEFORE_PING;
    this.silentTicks = waiting && bytesRead === this.bytesRead ? this.silentTicks + 1 : 0;
    this.bytesRead = bytesRead;
    if (this.silentTicks === TICKS_BEFORE_PING) this.session.ping(() => undefined);
    if (this.silentTicks >= TICKS_BEFORE_DEAD) this.destroy('the server has stopped answering');
  }

  retire(): void {
    this.session.close();
  }

  destroy(reason: string): void {
    this.session.destroy(new Error(reason));
    this.socket.destroy();
  }
}
