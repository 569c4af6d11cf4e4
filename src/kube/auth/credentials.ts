import type { Authenticator } from '@kubernetes/client-node/dist/auth.js';
import { ExecAuth } from '@kubernetes/client-node/dist/exec_auth.js';
import { FileAuth } from '@kubernetes/client-node/dist/file_auth.js';
import fs from 'node:fs';
import { validateHeaderValue } from 'node:http';
import type { RequestOptions } from 'node:https';
import tls from 'node:tls';
import type { Clock } from '../../runtime/clock.js';
import { utf8 } from '../transport/bytes.js';
import type { Headers } from '../transport/exchange.js';
import { firstLineOf } from '../failure.js';
import type { Access, Account } from './kubeconfig.js';

const RECHECK_MS = 60_000;
/** A server that refuses everything must not cause a plugin run for each call. */
const REFUSAL_PAUSE_MS = 1000;
const PLUGIN_TIMEOUT_MS = 60_000;

/** What a call presents. It stays one object for as long as its contents are the same. */
export interface Identity {
  readonly headers: Headers;
  /** A new context means that connections made with the old one should be replaced. */
  readonly secureContext: tls.SecureContext;
}

export function readPem(data: string | undefined, file: string | undefined): Buffer | undefined {
  if (data) return Buffer.from(data, 'base64');
  return file ? fs.readFileSync(file) : undefined;
}

async function authenticatorFor(account: Account): Promise<Authenticator | undefined> {
  if (account.tokenFile) return new FileAuth();
  if (account.exec) return new ExecAuth();
  const provider = (account.authProvider as { name?: string } | null | undefined)?.name;
  if (!provider) return undefined;
  if (provider !== 'oidc') throw new Error(`auth-provider ${provider} is not supported: use its exec plugin`);
  const { OpenIDConnectAuth } = await import('@kubernetes/client-node/dist/oidc_auth.js');
  return new OpenIDConnectAuth();
}

/** Keeps the library's authenticators, which are asynchronous and may run a program, off the path of each call. */
export class Credentials {
  #identity: Identity | undefined;
  #authenticator: Authenticator | undefined;
  #certificates = '';
  #checkedAt = -Infinity;
  #refusedAt = -Infinity;
  #refreshing: Promise<void> | undefined;

  private constructor(
    private readonly access: Access,
    private readonly clock: Clock,
  ) {}

  static async load(access: Access, clock: Clock): Promise<Credentials> {
    const credentials = new Credentials(access, clock);
    try {
      await credentials.#read();
    } catch (cause) {
      const { account, cluster } = access;
      const whose = `user "${account.name}" on cluster "${cluster.name}"`;
      throw new Error(`cannot load the credentials of ${whose}: ${firstLineOf(cause)}`, { cause });
    }
    return credentials;
  }

  current(): Identity {
    if (this.clock.now() - this.#checkedAt > RECHECK_MS) void this.#refresh();
    return this.#identity!;
  }

  /** The server answered 401 to `refused`. Resolves to whether there is now something else to try. */
  async replace(refused: Identity): Promise<boolean> {
    await this.#refreshing;
    if (this.#identity === refused && this.clock.now() - this.#refusedAt > REFUSAL_PAUSE_MS) {
      this.#refusedAt = this.clock.now();
      // An authenticator would answer from its cache.
      this.#authenticator = undefined;
      void this.#refresh();
    }
    await this.#refreshing;
    return this.#identity !== refused;
  }

  #refresh(): Promise<void> {
    return (this.#refreshing ??= this.#read()
      // A file may be caught halfway through its rotation, and the old credentials may still be good.
      .catch(() => undefined)
      .finally(() => (this.#refreshing = undefined)));
  }

  async #read(): Promise<void> {
    this.#checkedAt = this.clock.now();
    const { cluster, account } = this.access;
    const granted = await this.#authenticate();

    const headers = headersFor(account, granted);
    const ca = readPem(cluster.caData, cluster.caFile);
    if (ca && !ca.includes('-----BEGIN')) throw new Error('the certificate authority is not in PEM form');
    const cert = granted.cert ?? readPem(account.certData, account.certFile);
    const key = granted.key ?? readPem(account.keyData, account.keyFile);
    if (!cert !== !key) throw new Error('a client certificate and its key must be given together');

    const certificates = [ca, cert, key].join();
    const kept = certificates === this.#certificates ? this.#identity : undefined;
    if (kept && kept.headers.join() === headers.join()) return;
    this.#identity = { headers, secureContext: kept?.secureContext ?? tls.createSecureContext({ ca, cert, key }) };
    this.#certificates = certificates;
  }

  async #authenticate(): Promise<RequestOptions> {
    const { account } = this.access;
    const granted: RequestOptions = { headers: {} };
    const authenticator = (this.#authenticator ??= await authenticatorFor(account));
    if (!authenticator) return granted;
    const user = account.tokenFile ? { ...account, authProvider: { config: account } } : withExecInfo(this.access);
    await new Promise((resolve, reject) => {
      const cancel = this.clock.after(PLUGIN_TIMEOUT_MS, () => reject(new Error('the credential plugin timed out')));
      authenticator.applyAuthentication(user, granted).then(resolve, reject).finally(cancel);
    });
    return granted;
  }
}

function headersFor(account: Account, granted: RequestOptions): Headers {
  const { token, username, password, impersonateUser, impersonateGroups } = account;
  const basic = username && `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
  const authorization =
    (granted.headers as Record<string, string>).Authorization ?? (token ? `Bearer ${token}` : basic);
  const headers: [string, string][] = [['user-agent', 'tutti']];
  function add(name: string, value: string | undefined): void {
    if (!value) return;
    // A token file usually ends in a newline.
    const bytes = utf8(value.trim());
    validateHeaderValue(name, bytes);
    headers.push([name, bytes]);
  }
  add('authorization', authorization);
  add('impersonate-user', impersonateUser);
  for (const group of impersonateGroups ?? []) add('impersonate-group', group);
  return headers;
}

/** Plugins choose the version of their reply by KUBERNETES_EXEC_INFO, which the library does not set. */
function withExecInfo({ account, cluster }: Access): Account {
  const exec = account.exec as { apiVersion?: string; env?: object[] | null; provideClusterInfo?: boolean } | undefined;
  if (!exec) return account;
  const details = {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'insecure-skip-tls-verify': cluster.skipTLSVerify,
    'certificate-authority-data': readPem(cluster.caData, cluster.caFile)?.toString('base64'),
    'proxy-url': cluster.proxyUrl,
  };
  const spec = { interactive: false, cluster: exec.provideClusterInfo ? details : undefined };
  const value = JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec });
  return { ...account, exec: { ...exec, env: [...(exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value }] } };
}
