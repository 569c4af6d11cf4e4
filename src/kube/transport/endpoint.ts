import type { Cluster } from '@kubernetes/client-node/dist/config_types.js';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import tls from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { proxyFromEnvironment } from './proxy.js';

const DIAL_TIMEOUT_MS = 10_000;
const KEEP_ALIVE_MS = 30_000;

function parseUrl(field: string, text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  const shown = text.replace(/\/\/.*@/, '//');
  throw new Error(`${field} ${JSON.stringify(shown)} is not supported: it must be an http:// or https:// URL`);
}

export function serverUrl({ server, caData, caFile, skipTLSVerify }: Cluster): URL {
  const scheme = caData || caFile || skipTLSVerify ? 'https' : 'http';
  return parseUrl('server', server.includes('://') ? server : `${scheme}://${server}`);
}

/** The API server's address, and how to open a socket to it. */
export class Endpoint {
  readonly url: URL;
  /** Goes before every path, for servers behind a gateway. */
  readonly prefix: string;
  /** Until the server shows otherwise, TLS means HTTP/2. */
  speaksHttp2: boolean;
  private readonly proxy: URL | undefined;

  constructor(private readonly cluster: Cluster) {
    this.url = serverUrl(cluster);
    this.prefix = this.url.pathname.replace(/\/$/, '');
    this.speaksHttp2 = this.url.protocol === 'https:';
    const proxy = cluster.proxyUrl || proxyFromEnvironment(this.url);
    this.proxy = proxy ? parseUrl(cluster.proxyUrl ? 'proxy-url' : 'the proxy', proxy) : undefined;
  }

  async dial(secureContext: tls.SecureContext, protocols: string[], closing: AbortSignal): Promise<net.Socket> {
    const secure = this.url.protocol === 'https:';
    const host = urlToHttpOptions(this.url).hostname!;
    const port = Number(this.url.port || (secure ? 443 : 80));
    const attempt = new AbortController();
    const { signal } = attempt;
    const abort = (): void => attempt.abort();
    const timeout = setTimeout(abort, DIAL_TIMEOUT_MS);
    closing.addEventListener('abort', abort);
    let socket: net.Socket | undefined;
    try {
      closing.throwIfAborted();
      socket = this.proxy ? await tunnel(this.proxy, `${this.url.hostname}:${port}`, signal) : net.connect(port, host);
      if (socket.connecting) await once(socket, 'connect', { signal });
      socket.setNoDelay(true).setKeepAlive(true, KEEP_ALIVE_MS);
      if (!secure) return socket;

      const name = this.cluster.tlsServerName || host;
      socket = tls.connect({
        socket,
        secureContext,
        host: name,
        servername: net.isIP(name) ? undefined : name,
        rejectUnauthorized: !this.cluster.skipTLSVerify,
        ALPNProtocols: protocols,
      });
      await once(socket, 'secureConnect', { signal });
      return socket;
    } catch (error) {
      socket?.destroy();
      throw signal.aborted ? new Error(`no connection to ${this.url.host} within ${DIAL_TIMEOUT_MS / 1000} s`) : error;
    } finally {
      clearTimeout(timeout);
      closing.removeEventListener('abort', abort);
    }
  }
}

async function tunnel(proxy: URL, authority: string, signal: AbortSignal): Promise<net.Socket> {
  const { auth, ...address } = urlToHttpOptions(proxy);
  const headers = {
    host: authority,
    ...(auth && { 'proxy-authorization': `Basic ${Buffer.from(auth).toString('base64')}` }),
  };
  const client = proxy.protocol === 'https:' ? https : http;
  const request = client.request({ ...address, method: 'CONNECT', path: authority, headers, agent: false, signal });
  const [response, socket] = (await once(request.end(), 'connect')) as [http.IncomingMessage, net.Socket];
  if (response.statusCode === 200) return socket;
  socket.destroy();
  throw new Error(`the proxy ${proxy.host} answered ${response.statusCode}`);
}
