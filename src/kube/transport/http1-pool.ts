import http from 'node:http';
import type { Socket } from 'node:net';
import type { SecureContext } from 'node:tls';
import type { Exchange, Headers } from './exchange.js';
import { firstLineOf } from '../failure.js';

/** Kept-alive HTTP/1.1 connections, for `kubectl proxy` and for gateways that lack HTTP/2. */
export class Http1Pool {
  readonly #agent = new http.Agent({ keepAlive: true });

  constructor(
    private readonly url: URL,
    readonly secureContext: SecureContext,
    dial: () => Promise<Socket>,
  ) {
    this.#agent.createConnection = (_, callback) => {
      const created = callback as (error: Error | null, socket?: Socket) => void;
      dial().then((socket) => created(null, socket), created);
      return undefined;
    };
  }

  send(exchange: Exchange, path: string, common: Headers): void {
    const { method, accept, contentType, body } = exchange.request;
    const request = http.request({ agent: this.#agent, method, path, headers: { host: this.url.host, accept } });
    for (const [name, value] of common) request.appendHeader(name, value);
    if (contentType) request.setHeader('content-type', contentType);
    if (body) request.setHeader('content-length', body.length);
    const fail = (error: Error): void => exchange.fail(firstLineOf(error));
    exchange.abort = () => request.destroy();
    request.on('error', fail);
    request.on('socket', () => exchange.clearedToSend() && request.end(body, 'latin1'));
    request.on('response', (response) => {
      response.on('error', fail).on('end', () => exchange.finish());
      response.on('data', (chunk: Buffer) => exchange.take(chunk));
      const { 'content-type': contentType, 'retry-after': retryAfter } = response.headers;
      exchange.begin({ status: response.statusCode ?? 0, contentType, retryAfter });
    });
  }

  /** Closes each connection as soon as no call is using it. */
  retire(): void {
    this.#agent.keepSocketAlive = () => false;
    for (const socket of Object.values(this.#agent.freeSockets).flat()) socket?.destroy();
  }

  destroy(): void {
    this.#agent.destroy();
  }
}
