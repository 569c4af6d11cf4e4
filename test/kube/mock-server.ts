// A scripted API server on loopback, and a connection to it.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import type { AddressInfo, Server, Socket } from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { connect } from '../../src/kube/connect.js';
import { type Clock, systemClock } from '../../src/runtime/clock.js';
import { recordingLog } from './recorder.js';

export function scratch(): (name: string, content?: string | object) => string {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'tutti-kube-'));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  return (name, content) => {
    const file = path.join(folder, name);
    if (content !== undefined) fs.writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
    return file;
  };
}

let pair: { key: string; cert: string } | undefined;

/** Self-signed, for 127.0.0.1 and api.test. */
export function certificate() {
  if (pair) return pair;
  const file = scratch();
  const request = 'req -x509 -nodes -newkey rsa:2048 -subj /CN=tutti -addext subjectAltName=IP:127.0.0.1,DNS:api.test';
  execFileSync('openssl', [...request.split(' '), '-keyout', file('key'), '-out', file('cert')], { stdio: 'ignore' });
  return (pair = { key: fs.readFileSync(file('key'), 'utf8'), cert: fs.readFileSync(file('cert'), 'utf8') });
}

export const base64 = (text: string) => Buffer.from(text).toString('base64');

export async function listen(server: Server): Promise<number> {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket)).listen(0, '127.0.0.1');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  await once(server, 'listening');
  return (server.address() as AddressInfo).port;
}

export interface Call {
  readonly method: string;
  readonly url: URL;
  readonly body: Buffer;
  readonly isWatch: boolean;
  readonly request: http2.Http2ServerRequest;
  readonly response: http2.Http2ServerResponse;
  reply(status: number, body?: object, headers?: http.OutgoingHttpHeaders): void;
  /** Sends watch events, and leaves the stream open. */
  send(...events: object[]): void;
}

export async function mockServer(handle: (call: Call) => unknown, protocol = 'h2', options = {}) {
  const calls: Call[] = [];
  const secure = { ...certificate(), ...options };
  const server: Server =
    protocol === 'h2'
      ? http2.createSecureServer(secure)
      : protocol === 'https'
        ? https.createServer(secure)
        : http.createServer();
  server.on('request', async (request: http2.Http2ServerRequest, response: http2.Http2ServerResponse) => {
    const url = new URL(request.url, 'http://127.0.0.1');
    const call: Call = {
      method: request.method,
      url,
      body: await buffer(request).catch(() => Buffer.alloc(0)),
      isWatch: url.searchParams.has('watch'),
      request,
      response,
      reply: (status, body = { metadata: {} }, headers = {}) =>
        void response.writeHead(status, headers).end(JSON.stringify(body)),
      send: (...events) => void response.write(`\n${events.map((event) => `${JSON.stringify(event)}\n`).join('')}`),
    };
    calls.push(call);
    handle(call);
  });
  const port = await listen(server);
  return { calls, port, url: `${protocol === 'http' ? 'http' : 'https'}://127.0.0.1:${port}` };
}

export function kubeconfigOf(cluster: object, user: object = {}) {
  return {
    clusters: [{ name: 'c', cluster: { 'certificate-authority-data': base64(certificate().cert), ...cluster } }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
    'current-context': 'x',
  };
}

interface Settings {
  cluster?: object;
  user?: object;
  clock?: Clock;
  qps?: number;
  burst?: number;
}

export async function connectTo(
  server: string,
  { cluster, user, clock = systemClock, qps = -1, burst = 1 }: Settings = {},
) {
  const log = recordingLog();
  const kubeconfig = scratch()('kubeconfig', kubeconfigOf({ server, ...cluster }, user));
  const connection = await connect({ kubeconfig, qps, burst }, clock, log);
  onTestFinished(() => connection.close());
  return { ...connection, log };
}
