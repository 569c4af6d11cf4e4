import { setMaxListeners } from 'node:events';
import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import type { Clock } from '../../runtime/clock.js';
import type { Credentials, Identity } from '../auth/credentials.js';
import type { Endpoint } from './endpoint.js';
import { CLOSED, Exchange, type Request, type Response, unanswered } from './exchange.js';
import { firstLineOf } from '../failure.js';
import { Http1Pool } from './http1-pool.js';
import { Http2Link } from './http2/link.js';

const ATTEMPTS_MAX = 3;

/** Connections of its own to the API server, opened on demand, for one class of traffic. */
export class Channel {
  readonly #links = new Set<Http2Link>();
  readonly #open = new Set<Exchange>();
  readonly #closing = new AbortController();
  #http1: Http1Pool | undefined;
  #awaitingLink: Exchange[] = [];
  #dialing = false;
  #cancelTick: (() => void) | undefined;

  /** Timeouts and silence are counted in ticks, so that a blocked event loop is not blamed on the server. */
  constructor(
    private readonly endpoint: Endpoint,
    private readonly credentials: Credentials,
    private readonly clock: Clock,
    private readonly tickMs: number,
  ) {
    setMaxListeners(0, this.#closing.signal);
  }

  call(request: Request): Promise<Response> {
    return new Promise((resolve) => this.send(request, resolve));
  }

  /** Retries a request only if the server is known not to have acted on it. */
  send(request: Request, done: (response: Response) => void, attempt = 1, waitedMs = 0): void {
    const { signal } = request;
    if (this.#closing.signal.aborted || signal?.aborted) return done(unanswered(CLOSED));
    const identity = this.credentials.current();
    const cancel = signal && ((): void => exchange.fail('cancelled'));
    const exchange = new Exchange(request, ({ unprocessed }, response) => {
      this.#open.delete(exchange);
      if (cancel) signal.removeEventListener('abort', cancel);
      // Each new connection serves a few more, so only the timeout limits these attempts.
      if (unprocessed === 'recycled') return this.send(request, done, attempt, exchange.waitedMs);
      if (attempt === ATTEMPTS_MAX || (!unprocessed && response.status !== 401)) return done(response);
      if (unprocessed) return this.send(request, done, attempt + 1);
      void this.credentials
        .replace(identity)
        .then((replaced) => (replaced ? this.send(request, done, ATTEMPTS_MAX) : done(response)));
    });
    exchange.waitedMs = waitedMs;
    if (cancel) signal.addEventListener('abort', cancel);
    this.#open.add(exchange);
    this.#cancelTick ??= this.clock.after(this.tickMs, this.#tick);
    this.#dispatch(exchange, identity);
  }

  close(): void {
    this.#closing.abort();
    this.#cancelTick?.();
    for (const exchange of this.#open) exchange.fail(CLOSED);
    for (const link of this.#links) link.destroy(CLOSED);
    this.#http1?.destroy();
  }

  #dispatch(exchange: Exchange, identity: Identity): void {
    const { endpoint } = this;
    if (!exchange.clearedToSend()) return;
    const carrier = endpoint.speaksHttp2 ? this.#linkWithRoom(identity) : this.#http1Pool(identity);
    if (!carrier) {
      this.#awaitingLink.push(exchange);
      if (!this.#dialing) void this.#addLink();
      return;
    }
    carrier.send(exchange, endpoint.prefix + exchange.request.path, identity.headers);
  }

  #linkWithRoom({ secureContext }: Identity): Http2Link | undefined {
    for (const link of this.#links) {
      if (link.secureContext !== secureContext) link.retire();
      else if (link.hasRoom) return link;
    }
    return undefined;
  }

  #http1Pool({ secureContext }: Identity): Http1Pool {
    if (this.#http1?.secureContext === secureContext) return this.#http1;
    this.#http1?.retire();
    const dial = (): Promise<Socket> => this.endpoint.dial(secureContext, ['http/1.1'], this.#closing.signal);
    return (this.#http1 = new Http1Pool(this.endpoint.url, secureContext, dial));
  }

  async #addLink(): Promise<void> {
    this.#dialing = true;
    const failure = await this.#dialLink().catch(firstLineOf);
    this.#dialing = false;
    const waiting = this.#awaitingLink;
    this.#awaitingLink = [];
    for (const exchange of waiting) {
      if (failure) exchange.fail(failure);
      else this.#dispatch(exchange, this.credentials.current());
    }
  }

  async #dialLink(): Promise<void> {
    const { endpoint } = this;
    const { secureContext } = this.credentials.current();
    const socket = await endpoint.dial(secureContext, ['h2', 'http/1.1'], this.#closing.signal);
    if ((socket as TLSSocket).alpnProtocol !== 'h2') {
      endpoint.speaksHttp2 = false;
      socket.destroy();
      return;
    }
    const link: Http2Link = new Http2Link(endpoint.url.host, socket, secureContext, () => this.#links.delete(link));
    this.#links.add(link);
    await link.ready;
    if (!link.hasRoom) throw new Error('the server is turning connections away');
  }

  readonly #tick = (): void => {
    for (const link of this.#links) link.tick();
    for (const exchange of [...this.#open]) {
      const { timeoutMs } = exchange.request;
      if ((exchange.waitedMs += this.tickMs) > timeoutMs) exchange.fail(`no reply within ${timeoutMs / 1000} s`);
    }
    const watchful = this.#open.size > 0 && !this.#closing.signal.aborted;
    this.#cancelTick = watchful ? this.clock.after(this.tickMs, this.#tick) : undefined;
  };
}
