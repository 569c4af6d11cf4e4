// The client library's entry point loads its whole generated API, which takes a second and 70 MB.
// The modules that read kubeconfig entries and authenticate stand alone, so only those are imported.
import {
  type Cluster,
  type Context,
  newClusters,
  newContexts,
  newUsers,
  type User,
} from '@kubernetes/client-node/dist/config_types.js';
import yaml from 'js-yaml';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { firstLineOf } from '../failure.js';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export interface Account extends User {
  readonly tokenFile?: string | undefined;
  readonly impersonateGroups?: readonly string[] | undefined;
}

/** Where the API server is and who calls it. Every path is absolute. */
export interface Access {
  readonly cluster: Cluster;
  readonly account: Account;
  readonly namespace: string;
}

export interface AccessOptions {
  /** A file, or a list of them as in `$KUBECONFIG`. */
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
  /** Overrides the server's address. */
  readonly master?: string | undefined;
}

interface Kubeconfig {
  readonly clusters: Cluster[];
  readonly accounts: Account[];
  readonly contexts: Context[];
  readonly currentContext: string | undefined;
}

interface Document {
  readonly clusters?: unknown;
  readonly contexts?: unknown;
  readonly users?: { user?: { tokenFile?: string; 'as-groups'?: string[]; exec?: { command?: string } } }[];
  readonly 'current-context'?: string;
}

const ANONYMOUS: Account = { name: 'anonymous' };

function readKubeconfig(file: string): Kubeconfig {
  const document = (yaml.load(fs.readFileSync(file, 'utf8')) ?? {}) as Document;
  if (typeof document !== 'object' || Array.isArray(document)) throw new Error('it is not a YAML or JSON mapping');
  const resolve = (name: string | undefined): string | undefined =>
    name ? path.resolve(path.dirname(file), name) : undefined;
  return {
    clusters: newClusters(document.clusters).map((cluster) => ({ ...cluster, caFile: resolve(cluster.caFile) })),
    accounts: newUsers(document.users).map((user, index) => {
      // The library drops `tokenFile` and `as-groups`, and leaves a plugin's path relative.
      const { tokenFile, 'as-groups': impersonateGroups, exec } = document.users?.[index]?.user ?? {};
      return {
        ...user,
        certFile: resolve(user.certFile),
        keyFile: resolve(user.keyFile),
        tokenFile: resolve(tokenFile),
        impersonateGroups,
        exec: exec?.command?.includes('/') ? { ...exec, command: resolve(exec.command) } : exec,
      };
    }),
    contexts: newContexts(document.contexts),
    currentContext: document['current-context'],
  };
}

function fromFiles(list: string, options: AccessOptions): Access {
  const named = list.split(path.delimiter).filter(Boolean);
  const present = named.filter((file) => fs.existsSync(file));
  // As in kubectl, a list may name files that do not exist, and the first definition of a name wins.
  const configs = (present.length > 0 ? present : named).map((file) => {
    try {
      return readKubeconfig(file);
    } catch (cause) {
      throw new Error(`cannot read kubeconfig ${file}: ${firstLineOf(cause)}`, { cause });
    }
  });
  function find<T extends { name: string }>(what: string, name: string, within: (config: Kubeconfig) => T[]): T {
    const entry = configs.flatMap(within).find((candidate) => candidate.name === name);
    if (!entry) throw new Error(`kubeconfig ${list} has no ${what} named ${JSON.stringify(name)}`);
    return entry;
  }

  const name = options.context || configs.find((config) => config.currentContext)?.currentContext;
  if (!name) throw new Error(`kubeconfig ${list} has no current-context`);
  const context = find('context', name, (config) => config.contexts);
  const cluster = find('cluster', context.cluster, (config) => config.clusters);
  return {
    cluster: { ...cluster, server: options.master || cluster.server },
    account: context.user ? find('user', context.user, (config) => config.accounts) : ANONYMOUS,
    namespace: context.namespace ?? 'default',
  };
}

function inCluster(): Access {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
  if (!host || !port)
    throw new Error('no kubeconfig was given, and KUBERNETES_SERVICE_HOST and _PORT are not set as they are in a pod');
  const server = `https://${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  const namespaceFile = `${SERVICE_ACCOUNT}/namespace`;
  return {
    cluster: { name: 'in-cluster', server, caFile: `${SERVICE_ACCOUNT}/ca.crt`, skipTLSVerify: false },
    account: { name: 'service account', tokenFile: `${SERVICE_ACCOUNT}/token` },
    namespace: fs.existsSync(namespaceFile) ? fs.readFileSync(namespaceFile, 'utf8').trim() : 'default',
  };
}

/** Never falls back to a default file, so that tutti cannot reach a cluster that nobody named. */
export function loadAccess(options: AccessOptions): Access {
  if (options.kubeconfig) return fromFiles(options.kubeconfig, options);
  if (options.context) throw new Error(`context ${JSON.stringify(options.context)} was given without a kubeconfig`);
  if (!options.master) return inCluster();
  const cluster = { name: 'master', server: options.master, skipTLSVerify: false };
  return { cluster, account: ANONYMOUS, namespace: 'default' };
}
