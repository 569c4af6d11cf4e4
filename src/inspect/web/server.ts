import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Viewer } from '../viewer.js';
import { Broadcast } from './broadcast.js';
import { renderPage } from './document.js';
import { Snapshots } from './snapshots.js';

/** Any other name could be a node's own, pointed at this machine. Any port will do, so that a tunnel works. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?$/i;

const HEADERS = {
  'cache-control': 'no-store',
  // The rest of the policy is in the page, where this directive would be ignored.
  'content-security-policy': "frame-ancestors 'none'",
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};

export interface PageServer {
  readonly url: string;
  close(): void;
}

/** How long the line is played for each snapshot. */
const PLANNING_MS = 1000;

export function serveViewer(viewer: Viewer, title: string, port: number): Promise<PageServer> {
  const { scheduler } = viewer;
  const snapshots = new Snapshots(scheduler);
  const broadcast = new Broadcast(scheduler.cache.clock, () =>
    viewer.read(() => snapshots.take({ title, current: scheduler.ready }, PLANNING_MS)),
  );
  viewer.onChange = () => broadcast.touch();
  return servePage(renderPage(), port, broadcast);
}

/** Serves on loopback only. Port 0 takes a free one. A page that stands alone needs no `broadcast`. */
export async function servePage(page: string, port: number, broadcast?: Broadcast): Promise<PageServer> {
  function answer({ method, url, headers }: IncomingMessage, response: ServerResponse): unknown {
    const begin = (status: number, type = 'text/plain'): ServerResponse =>
      response.writeHead(status, { ...HEADERS, allow: 'GET', 'content-type': `${type}; charset=utf-8` });
    const { host = '', origin = `http://${host}` } = headers;
    if (!LOOPBACK_HOST.test(host) || origin !== `http://${host}`)
      return begin(403).end('This page answers only to localhost and 127.0.0.1.\n');
    if (method !== 'GET') return begin(405).end('This page is read-only.\n');
    const [path, known = ''] = url!.split('?');
    if (path === '/') return begin(200, 'text/html').end(page);
    if (broadcast && path === '/snapshot')
      return broadcast.poll(known.split(',')).then((json) => begin(200, 'application/json').end(json));
    if (broadcast && path === '/events') return broadcast.add(begin(200, 'text/event-stream'));
    return begin(404).end('Not found.\n');
  }

  const server = createServer(answer).listen(port, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
