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

/** Serves the page and its events, on loopback only. Port 0 takes a free one. */
export async function serveViewer(viewer: Viewer, title: string, port: number): Promise<PageServer> {
  const { scheduler } = viewer;
  const page = renderPage();
  const snapshots = new Snapshots();
  const broadcast = new Broadcast(scheduler.cache.clock, () =>
    viewer.read(() => snapshots.take(scheduler, { title, current: scheduler.ready })),
  );
  viewer.onChange = () => broadcast.touch();

  function answer({ method, url, headers }: IncomingMessage, response: ServerResponse): unknown {
    const begin = (status: number, type = 'text/plain'): ServerResponse =>
      response.writeHead(status, { ...HEADERS, allow: 'GET', 'content-type': `${type}; charset=utf-8` });
    const { host = '', origin = `http://${host}` } = headers;
    if (!LOOPBACK_HOST.test(host) || origin !== `http://${host}`)
      return begin(403).end('This page answers only to localhost and 127.0.0.1.\n');
    if (method !== 'GET') return begin(405).end('This page is read-only.\n');
    const [path] = url!.split('?');
    if (path === '/') return begin(200, 'text/html').end(page);
    if (path === '/events') return broadcast.add(begin(200, 'text/event-stream'));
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
