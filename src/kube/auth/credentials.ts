import type { Authenticator } from '@kubernetes/client-node/dist/auth.js';
import { FileAuth } from '@kubernetes/client-node/dist/file_auth.js';
import fs from 'node:fs';
import { validateHeaderValue } from 'node:http';
import tls from 'node:tls';
import type { Clock } from '../../runtime/clock.js';
import type { Log } from '../../runtime/log.js';
import { utf8 } from '../transport/bytes.js';
import type { Headers } from '../transport/exchange.js';
import { firstLineOf } from '../failure.js';
import { serverUrl } from '../transport/endpoint.js';
import { type Grant, runExecPlugin } from './exec-plugin.js';
import type { Access, Account } from './kubeconfig.js';

const RECHECK_MS = 60_000;
/** A server that refuses everything must not cause a plugin run for each call. */
const REFUSAL_PAUSE_MS = 1000;
/** A plugin is run again this long before its credential expires, since calls do not wait for it. */
const EXPIRY_MARGIN_MS = 10_000;
const PROVIDER_TIMEOUT_MS = 60_000;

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
  #grant: Grant | undefined;
  #lastFailure: string | undefined;
  #certificates = '';
  #recheckAt = -Infinity;
  #refusedAt = -Infinity;
  #refreshing: Promise<void> | undefined;

  private constructor(
    private readonly access: Access,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  static async load(access: Access, clock: Clock, log: Log): Promise<Credentials> {
    const credentials = new Credentials(access, clock, log);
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
    if (this.clock.now() > this.#recheckAt) void this.#refresh();
    return this.#identity!;
  }

  /** The server answered 401 to `refused`. Resolves to whether there is now something else to try. */
  async replace(refused: Identity): Promise<boolean> {
    await this.#refreshing;
    if (this.#identity === refused && this.clock.now() - this.#refusedAt > REFUSAL_PAUSE_MS) {
      this.#refusedAt = this.clock.now();
      // An authenticator would answer from its cache.
      this.#authenticator = this.#grant = undefined;
      void this.#refresh();
    }
    await this.#refreshing;
    return this.#identity !== refused;
  }

  #refresh(): Promise<void> {
    return (this.#refreshing ??= this.#read()
      // A file may be caught halfway through its rotation, and the old credentials may still be good.
      .then(() => void (this.#lastFailure = undefined))
      .catch((error: unknown) => {
        const err = firstLineOf(error);
        if (err !== this.#lastFailure) this.log.error('Cannot refresh the credentials', { err });
        this.#lastFailure = err;
      })
      .finally(() => (this.#refreshing = undefined)));
  }

  async #read(): Promise<void> {
    this.#recheckAt = this.clock.now() + RECHECK_MS;
    const { cluster } = this.access;
    // As in kubectl, no secret goes to a server that is not behind TLS.
    const account =
      serverUrl(cluster).protocol === 'https:' ? this.access.account : withoutSecrets(this.access.account);
    const ca = readPem(cluster.caData, cluster.caFile);
    if (ca && !ca.includes('-----BEGIN')) throw new Error('the certificate authority is not in PEM form');
    const granted = await this.#authenticate(account, ca);
    const headers = headersFor(account, granted);
    const cert = granted.cert ?? readPem(account.certData, account.certFile);
    const key = granted.key ?? readPem(account.keyData, account.keyFile);
    if (!cert !== !key) throw new Error('a client certificate and its key must be given together');

    const certificates = [ca, cert, key].join();
    const kept = certificates === this.#certificates ? this.#identity : undefined;
    if (kept && kept.headers.join() === headers.join()) return;
    // As in Go, the authority may be an intermediate, or the server's own certificate.
    const secureContext =
      kept?.secureContext ?? tls.createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
    this.#identity = { headers, secureContext };
    this.#certificates = certificates;
  }

  async #authenticate(account: Account, ca: Buffer | undefined): Promise<Grant> {
    const { clock } = this;
    const { token, tokenFile, username, certData, certFile, exec } = account;
    if (exec && !(token || tokenFile || username || certData || certFile)) {
      const renewAt = (grant: Grant): number => (grant.expiresAt ?? Infinity) - EXPIRY_MARGIN_MS;
      if (!this.#grant || renewAt(this.#grant) <= clock.now())
        this.#grant = await runExecPlugin(exec, this.access.cluster, ca);
      this.#recheckAt = Math.min(this.#recheckAt, Math.max(renewAt(this.#grant), clock.now() + REFUSAL_PAUSE_MS));
      return this.#grant;
    }

    const authenticator = (this.#authenticator ??= await authenticatorFor(account));
    if (!authenticator) return {};
    const headers: Record<string, string> = {};
    const user = tokenFile ? { ...account, authProvider: { config: account } } : account;
    await new Promise((resolve, reject) => {
      const cancel = clock.after(PROVIDER_TIMEOUT_MS, () => reject(new Error('the auth-provider timed out')));
      authenticator.applyAuthentication(user, { headers }).then(resolve, reject).finally(cancel);
    });
    return { token: headers.Authorization?.replace(/^Bearer /, '') };
  }
}

function withoutSecrets({
  name,
  impersonateUser,
  impersonateGroups,
  impersonateUid,
  impersonateExtra,
}: Account): Account {
  return { name, impersonateUser, impersonateGroups, impersonateUid, impersonateExtra };
}

function headersFor(account: Account, granted: Grant): Headers {
  const token = granted.token ?? account.token;
  const { username, password, impersonateUser, impersonateGroups } = account;
  const basic = username && `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
  const headers: [string, string][] = [['user-agent', 'tutti']];
  function add(name: string, value: string | undefined): void {
    if (!value) return;
    // A token file usually ends in a newline.
    const bytes = utf8(value.trim());
    validateHeaderValue(name, bytes);
    headers.push([name, bytes]);
  }
  add('authorization', token ? `Bearer ${token}` : basic);
  add('impersonate-user', impersonateUser);
  add('impersonate-uid', account.impersonateUid);
  for (const [key, value] of account.impersonateExtra ?? [])
    add(`impersonate-extra-${encodeURIComponent(key)}`.toLowerCase(), value);
  for (const group of impersonateGroups ?? []) add('impersonate-group', group);
  return headers;
}
