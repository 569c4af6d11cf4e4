// The client library's entry point loads its whole generated API, which takes a second and 70 MB.
// The modules that read kubeconfig entries and authenticate stand alone, so only those are imported.
import {
  type Cluster,
  newClusters,
  newContexts,
  newUsers,
  type User,
} from '@kubernetes/client-node/dist/config_types.js';
import yaml from 'js-yaml';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { type Fields, fields, isFields, list, text, texts } from '../../model/raw.js';
import { firstLineOf } from '../failure.js';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export interface Account extends User {
  readonly tokenFile?: string | undefined;
  readonly impersonateGroups?: readonly string[] | undefined;
  readonly impersonateUid?: string | undefined;
  readonly impersonateExtra?: readonly (readonly [key: string, value: string])[];
  readonly exec?: ExecConfig | undefined;
}

export interface ExecConfig {
  readonly apiVersion?: string;
  readonly command?: string | undefined;
  readonly args?: readonly string[] | null;
  readonly env?: readonly { readonly name: string; readonly value: string }[] | null;
  readonly provideClusterInfo?: boolean;
  readonly installHint?: string;
}

/** Where the API server is and who calls it. Every path is absolute. */
export interface Access {
  /** `execConfig` is for a credential plugin. */
  readonly cluster: Cluster & { readonly execConfig?: unknown };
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

/** A kubeconfig as written. Only the entries that the chosen context names are read any further. */
interface Kubeconfig extends Partial<Record<'clusters' | 'contexts' | 'users', unknown>> {
  readonly file: string;
  readonly 'current-context'?: string;
}

const ANONYMOUS: Account = { name: 'anonymous' };
const EXEC_EXTENSION = 'client.authentication.k8s.io/exec';

function readKubeconfig(file: string): Kubeconfig {
  const document: unknown = yaml.load(fs.readFileSync(file, 'utf8')) ?? {};
  if (!isFields(document)) throw new Error('it is not a YAML or JSON mapping');
  return { ...document, file };
}

const resolveBeside = (file: string, name: unknown): string | undefined =>
  text(name) && path.resolve(path.dirname(file), text(name)!);

function readCluster(entry: Fields, file: string): Access['cluster'] {
  const [cluster] = newClusters([entry]) as [Cluster];
  const extensions = list(fields(entry.cluster).extensions).map(fields);
  const execConfig = extensions.find(({ name }) => name === EXEC_EXTENSION)?.extension;
  return { ...cluster, caFile: resolveBeside(file, cluster.caFile), execConfig };
}

function readAccount(entry: Fields, file: string): Account {
  const [user] = newUsers([entry]) as [User];
  // The library drops these, and leaves a plugin's path relative.
  const written = fields(entry.user);
  const exec = user.exec as ExecConfig | null | undefined;
  const extra = Object.entries(fields(written['as-user-extra']));
  return {
    ...user,
    certFile: resolveBeside(file, user.certFile),
    keyFile: resolveBeside(file, user.keyFile),
    tokenFile: resolveBeside(file, written.tokenFile),
    impersonateGroups: texts(written['as-groups']),
    impersonateUid: text(written['as-uid']),
    impersonateExtra: extra.flatMap(([key, values]) => texts(values).map((value) => [key, value] as const)),
    exec: exec?.command?.includes('/') ? { ...exec, command: resolveBeside(file, exec.command) } : (exec ?? undefined),
  };
}

function fromFiles(files: string, options: AccessOptions): Access {
  const named = files.split(path.delimiter).filter(Boolean);
  const present = named.filter((file) => fs.existsSync(file));
  function reading<T>(file: string, read: () => T): T {
    try {
      return read();
    } catch (cause) {
      throw new Error(`cannot read kubeconfig ${file}: ${firstLineOf(cause)}`, { cause });
    }
  }
  // As in kubectl, a list may name files that do not exist, and the first definition of a name wins.
  const configs = (present.length > 0 ? present : named).map((file) => reading(file, () => readKubeconfig(file)));
  function find<T>(what: 'cluster' | 'context' | 'user', name: string, read: (entry: Fields, file: string) => T): T {
    for (const { file, [`${what}s` as const]: entries } of configs) {
      const entry = list(entries).find((one) => fields(one).name === name);
      if (entry) return reading(`${file}, at the ${what} ${JSON.stringify(name)}`, () => read(fields(entry), file));
    }
    throw new Error(`kubeconfig ${files} has no ${what} named ${JSON.stringify(name)}`);
  }

  const name = options.context || configs.map((config) => config['current-context']).find(Boolean);
  if (!name) throw new Error(`kubeconfig ${files} has no current-context`);
  const context = find('context', name, (entry) => newContexts([entry])[0]!);
  const cluster = find('cluster', context.cluster, readCluster);
  return {
    cluster: { ...cluster, server: options.master || cluster.server },
    account: context.user ? find('user', context.user, readAccount) : ANONYMOUS,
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
