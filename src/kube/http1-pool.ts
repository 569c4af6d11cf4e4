import http from 'node:http';
import type { Socket } from 'node:net';
import type { Exchange } from './exchange.js';
import { causeOf } from './failure.js';

/** Kept-alive HTTP/1.1 connections, for `kubectl proxy` and for gateways that lack HTTP/2. */
export class Http1Pool {
  private readonly agent = new http.Agent({ keepAlive: true });

  constructor(
    private readonly url: URL,
    dial: () => Promise<Socket>,
  ) {
    this.agent.createConnection = (_, callback) => {
      const created = callback as (error: Error | null, socket?: Socket) => void;
      dial().then((socket) => created(null, socket), created);
      return undefined;
    };
  }

  send(exchange: Exchange, path: string, headers: http.OutgoingHttpHeaders): void {
    const { method, body } = exchange.request;
    headers.host = this.url.host;
    if (body !== undefined) headers['content-length'] = Buffer.byteLength(body);
    const request = http.request({ agent: this.agent, method, path, headers });
    const fail = (error: Error): void => exchange.fail(causeOf(error));
    exchange.abort = () => request.destroy();
    request.on('error', fail);
    request.on('socket', () => exchange.clearedToSend() && request.end(body));
    request.on('response', (response) => {
      response.on('error', fail).on('end', () => exchange.finish());
      exchange.receive(response.statusCode ?? 0, response.headers, response);
    });
  }

  destroy(): void {
    this.agent.destroy();
  }
}
