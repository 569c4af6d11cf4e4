import { homedir } from 'node:os';
import { join } from 'node:path';
import { Engine } from '../engine/engine.js';
import { Viewer } from '../inspect/viewer.js';
import { type AccessOptions, loadAccess } from '../kube/auth/kubeconfig.js';
import { connect, type Connection } from '../kube/connect.js';
import { featuresOf, NEWEST_MINOR } from '../model/features.js';
import { systemClock as clock } from '../runtime/clock.js';
import { silentLog } from '../runtime/log.js';
import { loadConfig } from './config/load.js';
import type { AccessFlags, ViewingFlags } from './viewing.js';
export interface OpenViewer {
  readonly viewer: Viewer;
  readonly connection: Connection;
  /** The name of the cluster in the kubeconfig. */
  readonly clusterName: string;
  readonly hasExtenders: boolean;
}

/** These are the user's credentials, found as kubectl finds them, and never those that `--config` names. */
const accessOf = ({ kubeconfig, context }: AccessFlags): AccessOptions => ({
  kubeconfig: kubeconfig || process.env.KUBECONFIG || join(homedir(), '.kube', 'config'),
  context,
});

export const connectAsUser = (flags: AccessFlags, onlyIn?: string): Promise<Connection> =>
  connect({ ...accessOf(flags), qps: 50, burst: 100, onlyIn }, clock, silentLog);

export async function minorOf(connection: Connection, { emulatedVersion }: ViewingFlags): Promise<number> {
  const minor = await connection.serverMinor();
  return emulatedVersion ?? (minor.ok ? minor.value : NEWEST_MINOR);
}

export async function openViewer(flags: ViewingFlags): Promise<OpenViewer> {
  const config = flags.config ? await loadConfig(flags.config, silentLog) : undefined;
  const connection = await connectAsUser(flags);
  const features = featuresOf(await minorOf(connection, flags));
  const engine = new Engine({ workers: 0 });
  return {
    viewer: new Viewer({ api: connection.api, clock, engine, settings: config?.settings, features }),
    connection,
    clusterName: loadAccess(accessOf(flags)).cluster.name,
    hasExtenders: Boolean(config?.extenders.length),
  };
}
