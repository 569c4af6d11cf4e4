// The secure port: health for the kubelet and metrics for Prometheus, at kube-scheduler's paths.
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { SecureContextOptions, SecureVersion, TLSSocket } from 'node:tls';
import type { Clock } from '../runtime/clock.js';
import type { Log } from '../runtime/log.js';
import type { Caller, Gate } from './auth.js';
import type { Credentials } from './certificates.js';

export interface HealthOptions {
  readonly port: number;
  /** Undefined for every address. */
  readonly host: string | undefined;
  readonly minVersion?: SecureVersion;
  readonly ciphers?: string | undefined;
  readonly ecdhCurve?: string | undefined;
  /** Called again from time to time, because certificates rotate. */
  credentials(): Promise<Credentials>;
  /** Looks up the client authority, where `credentials` has none. It may be slow, so the port does not wait for it. */
  readonly clientCa?: (() => Promise<string | undefined>) | undefined;
  readonly gate: Gate;
  ready(): boolean;
  metrics(): Promise<string>;
}

type Answer = [status: number, body: string];

const RELOAD_AFTER_MS = 60_000;
const REFUSALS = { 401: 'Unauthorized', 403: 'Forbidden', 500: 'The API server could not check this request' };

function callerOf(request: IncomingMessage, checksCertificates: boolean): Caller {
  const socket = request.socket as TLSSocket;
  const token = /^bearer +(\S+)/i.exec(request.headers.authorization ?? '')?.[1];
  const { subject } = socket.getPeerCertificate() as { subject?: { CN?: string | string[]; O?: string | string[] } };
  if (!subject || !checksCertificates) return { certified: undefined, token };
  if (!socket.authorized || typeof subject.CN !== 'string') return { certified: 'untrusted', token };
  return { certified: { username: subject.CN, groups: [subject.O ?? [], 'system:authenticated'].flat() }, token };
}

export async function serveHealth(clock: Clock, log: Log, options: HealthOptions): Promise<Server> {
  const routes = new Map<string, () => Answer | Promise<Answer>>([
    ['/healthz', () => [200, 'ok']],
    ['/livez', () => [200, 'ok']],
    ['/readyz', () => (options.ready() ? [200, 'ok'] : [500, 'the first lists of pods and nodes are not yet whole'])],
    ['/metrics', async () => [200, await options.metrics()]],
  ]);

  let credentials = await options.credentials();
  // An empty list, because with none at all Node would trust the public authorities to name users.
  const context = ({ cert, key, ca }: Credentials): SecureContextOptions => ({
    cert,
    key,
    ca: ca || [],
    minVersion: options.minVersion,
    ciphers: options.ciphers,
    ecdhCurve: options.ecdhCurve,
  });

  async function answer(request: IncomingMessage): Promise<Answer> {
    const path = request.url!.split('?')[0]!;
    const route = routes.get(path);
    if (!route) return [404, 'Not found'];
    if (request.method !== 'GET' && request.method !== 'HEAD') return [405, 'Method not allowed'];
    const status = await options.gate.check(path, callerOf(request, Boolean(credentials.ca)));
    return status === 200 ? route() : [status, REFUSALS[status]];
  }

  const asksForCertificates = { requestCert: true, rejectUnauthorized: false };
  const server = createServer({ ...context(credentials), ...asksForCertificates }, (request, response) => {
    void answer(request)
      .catch((error: unknown): Answer => {
        log.error('Cannot answer on the secure port', { err: String(error) });
        return [500, 'Internal error'];
      })
      .then(([status, body]) => {
        const headers = { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' };
        response.writeHead(status, headers).end(body);
      });
  });

  let loadedAt = clock.now();
  let lastComplaint = '';
  function complain(error: unknown): void {
    if (String(error) !== lastComplaint) log.error('Keeping the present certificates', { err: String(error) });
    lastComplaint = String(error);
  }
  async function reload(): Promise<void> {
    loadedAt = clock.now();
    const lookedUp = await options.clientCa?.().catch((error: unknown) => {
      complain(error);
      return credentials.ca;
    });
    const files = await options.credentials();
    const fresh = { ...files, ca: files.ca ?? lookedUp };
    if (JSON.stringify(fresh) !== JSON.stringify(credentials)) server.setSecureContext(context(fresh));
    credentials = fresh;
  }
  // Callers set the pace, so that an idle process has no timer.
  server.on('connection', () => {
    if (clock.now() - loadedAt >= RELOAD_AFTER_MS) reload().catch(complain);
  });

  await once(server.listen(options.port, options.host), 'listening');
  if (options.clientCa) reload().catch(complain);
  return server;
}
