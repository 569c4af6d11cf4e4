import http from 'node:http';
import https from 'node:https';
import tls from 'node:tls';
import type { Reply } from '../api.js';
import { readPem } from '../auth/credentials.js';
import { firstLineOf, noReply } from '../failure.js';

const DEFAULT_TIMEOUT_MS = 5000;
/** A reply may echo the nodes that were sent, so it may be twice the request plus this. */
const REPLY_SLACK_BYTES = 16 * 2 ** 20;
/** Idle sockets are closed before most servers would close them under a new request. */
const POOL = { keepAlive: true, maxSockets: 64, timeout: 2000 };

/** An entry of `extenders` in a KubeSchedulerConfiguration. */
export interface ExtenderConfig {
  readonly urlPrefix: string;
  readonly filterVerb?: string;
  readonly prioritizeVerb?: string;
  readonly bindVerb?: string;
  readonly weight?: number;
  readonly nodeCacheCapable?: boolean;
  readonly ignorable?: boolean;
  readonly managedResources?: readonly { readonly name: string; readonly ignoredByScheduler?: boolean }[];
  /** Milliseconds. */
  readonly httpTimeout?: number;
  readonly enableHTTPS?: boolean;
  readonly tlsConfig?: {
    readonly insecure?: boolean;
    readonly serverName?: string;
    readonly certFile?: string;
    readonly keyFile?: string;
    readonly caFile?: string;
    readonly certData?: string;
    readonly keyData?: string;
    readonly caData?: string;
  };
}

function secureAgent({ tlsConfig = {}, enableHTTPS }: ExtenderConfig): https.Agent {
  const ca = readPem(tlsConfig.caData, tlsConfig.caFile);
  const cert = readPem(tlsConfig.certData, tlsConfig.certFile);
  const key = readPem(tlsConfig.keyData, tlsConfig.keyFile);
  // As in kube-scheduler, `enableHTTPS` with no authority to check against turns verification off.
  const insecure = tlsConfig.insecure || (enableHTTPS && !ca);
  const secureContext = tls.createSecureContext({ ca, cert, key });
  const named = tlsConfig.serverName ? { servername: tlsConfig.serverName } : {};
  return new https.Agent({ ...POOL, ...named, secureContext, rejectUnauthorized: !insecure });
}

/** Posts JSON to one extender. */
export class ExtenderClient {
  /** The address, without any password, for messages. */
  readonly name: string;
  private readonly agent: http.Agent;

  constructor(readonly config: ExtenderConfig) {
    const { protocol, origin, pathname } = new URL(config.urlPrefix);
    this.name = `extender ${origin}${pathname.replace(/\/+$/, '')}`;
    try {
      this.agent = protocol === 'https:' ? secureAgent(config) : new http.Agent(POOL);
    } catch (cause) {
      throw new Error(`cannot load the tlsConfig of ${this.name}: ${firstLineOf(cause)}`, { cause });
    }
  }

  /** `mayGo` is asked once a connection is free, just before the request is sent. */
  post(verb: string, args: object, mayGo = (): boolean => true): Promise<Reply<unknown>> {
    const { agent, config } = this;
    const body = Buffer.from(JSON.stringify(args));
    const headers = { 'content-type': 'application/json', 'content-length': body.length };
    const url = `${config.urlPrefix.replace(/\/+$/, '')}/${verb}`;
    const request = (agent instanceof https.Agent ? https : http).request(url, { method: 'POST', agent, headers });

    return new Promise((resolve) => {
      const fail = (error: unknown): void => {
        resolve(noReply(`${this.name} failed to ${verb}: ${firstLineOf(error)}`));
        request.destroy();
      };
      request.on('error', fail);
      request.on('socket', () => {
        if (!mayGo()) return fail('this scheduler does not hold the lease');
        const timeoutMs = config.httpTimeout || DEFAULT_TIMEOUT_MS;
        const timer = setTimeout(fail, timeoutMs, `no reply within ${timeoutMs} ms`);
        request.on('close', () => clearTimeout(timer)).end(body);
      });
      request.on('response', (response) => {
        response.on('error', fail);
        if (response.statusCode !== 200) return fail(`HTTP ${response.statusCode}`);
        const chunks: Buffer[] = [];
        let room = 2 * body.length + REPLY_SLACK_BYTES;
        response.on('data', (chunk: Buffer) =>
          (room -= chunk.length) < 0 ? fail('the reply is too long') : chunks.push(chunk),
        );
        response.on('end', () => {
          try {
            resolve({ ok: true, value: JSON.parse(Buffer.concat(chunks).toString()) });
          } catch {
            fail('the reply is not JSON');
          }
        });
      });
    });
  }
}
