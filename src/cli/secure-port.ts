// Turns kube-scheduler's serving flags into the health and metrics server.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createSecureContext } from 'node:tls';
import { Gate } from '../inspect/auth.js';
import { clusterClientCa, type Credentials, openSslCiphers, selfSigned } from '../inspect/certificates.js';
import { serveHealth } from '../inspect/health-server.js';
import { Metrics, type Scraped } from '../inspect/metrics.js';
import type { Api } from '../kube/api.js';
import { connect } from '../kube/connect.js';
import type { Settings } from '../model/settings.js';
import { systemClock as clock } from '../runtime/clock.js';
import type { Log } from '../runtime/log.js';
import { causeOf, UsageError } from './errors.js';
import { type Flags, TLS_VERSIONS } from './flags.js';

const CACHE_MS = 10_000;

function certificateFiles({ tlsCertFile, tlsPrivateKeyFile, certDir }: Flags): [string, string] | undefined {
  if (tlsCertFile && tlsPrivateKeyFile) return [tlsCertFile, tlsPrivateKeyFile];
  if (tlsCertFile || tlsPrivateKeyFile) throw new UsageError('--tls-cert-file and --tls-private-key-file go together');
  if (!certDir) return undefined;
  const files: [string, string] = [join(certDir, 'kube-scheduler.crt'), join(certDir, 'kube-scheduler.key')];
  return files.every((file) => existsSync(file)) ? files : undefined;
}

/** Node would take any other text for an empty list of authorities. */
async function readPem(file: string): Promise<string> {
  const pem = await readFile(file, 'utf8');
  if (!pem.includes('-----BEGIN ')) throw new Error(`${file} is not in PEM format`);
  return pem;
}

/** The post-quantum curves need OpenSSL 3.5, so an older Node.js offers only the others. */
function usableCurves(names: readonly string[]): string {
  const usable = [...new Set(names)].filter((ecdhCurve) => {
    try {
      return Boolean(createSecureContext({ ecdhCurve }));
    } catch {
      return false;
    }
  });
  if (usable.length === 0) throw new UsageError(`--tls-curve-preferences: this Node.js lacks ${names.join(' and ')}`);
  return usable.join(':');
}

export class SecurePort {
  readonly metrics: Metrics;

  constructor(
    private readonly flags: Flags,
    settings: Settings,
    private readonly log: Log,
  ) {
    this.metrics = new Metrics(settings.profiles, flags.disabledMetrics);
  }

  async open(port: number, source: Scraped & { ready(): boolean }): Promise<void> {
    this.metrics.follow(source);
    const { flags, log } = this;
    const authenticator = await this.reviewer(flags.authenticationKubeconfig);
    const sameCluster = flags.authorizationKubeconfig === flags.authenticationKubeconfig;
    const authorizer = sameCluster ? authenticator : await this.reviewer(flags.authorizationKubeconfig);
    if (!authorizer) log.info('Without --authorization-kubeconfig, requests for metrics will be refused');
    const gate = new Gate(clock, log, {
      authenticator,
      authorizer,
      openPaths: flags.authorizationAlwaysAllowPaths ?? ['/healthz', '/readyz', '/livez'],
      tokenTtlMs: flags.authenticationTokenWebhookCacheTtl ?? CACHE_MS,
      allowedTtlMs: flags.authorizationWebhookCacheAuthorizedTtl ?? CACHE_MS,
      deniedTtlMs: flags.authorizationWebhookCacheUnauthorizedTtl ?? CACHE_MS,
    });

    const lookup = flags.clientCaFile || flags.authenticationSkipLookup ? undefined : authenticator;
    const clientCa = lookup && (() => clusterClientCa(lookup));
    if (flags.authenticationTolerateLookupFailure === false) await clientCa?.();

    await serveHealth(clock, log, {
      port,
      // Go takes either wildcard to mean both families, as Node takes no address at all.
      host: ['', '0.0.0.0', '::'].includes(flags.bindAddress ?? '') ? undefined : flags.bindAddress,
      minVersion: TLS_VERSIONS[flags.tlsMinVersion ?? 'VersionTLS12'],
      ciphers: flags.tlsCipherSuites?.length ? openSslCiphers(flags.tlsCipherSuites) : undefined,
      ecdhCurve: flags.tlsCurvePreferences?.length ? usableCurves(flags.tlsCurvePreferences) : undefined,
      credentials: this.credentials(),
      clientCa,
      gate,
      ready: () => source.ready(),
      metrics: () => this.metrics.render(),
    }).catch((error: unknown) => {
      throw new Error(`cannot serve on --secure-port=${port}: ${causeOf(error)}`, { cause: error });
    });
  }

  /** Reviews have a connection of their own: a standby needs them, and they must not spend the budget for binds. */
  private async reviewer(kubeconfig: string | undefined): Promise<Api | undefined> {
    if (!kubeconfig && !process.env.KUBERNETES_SERVICE_HOST) return undefined;
    try {
      return (await connect({ kubeconfig: kubeconfig || undefined, qps: 200, burst: 400 }, clock, this.log)).api;
    } catch (error) {
      // A static pod has the cluster's address in its environment and no ServiceAccount to go with it.
      if (!kubeconfig) return undefined;
      throw error;
    }
  }

  private credentials(): () => Promise<Credentials> {
    const { clientCaFile } = this.flags;
    const files = certificateFiles(this.flags);
    let ownPair: Promise<Credentials> | undefined;
    return async () => ({
      ...(files ? { cert: await readPem(files[0]), key: await readPem(files[1]) } : await (ownPair ??= selfSigned())),
      ca: clientCaFile ? await readPem(clientCaFile) : undefined,
    });
  }
}
