import { homedir } from 'node:os';
import { join } from 'node:path';
import { Engine } from '../engine/engine.js';
import { Viewer } from '../inspect/viewer.js';
import { connect } from '../kube/connect.js';
import { loadAccess } from '../kube/auth/kubeconfig.js';
import { systemClock as clock } from '../runtime/clock.js';
import { featuresOf, NEWEST_MINOR } from '../model/features.js';
import { silentLog } from '../runtime/log.js';
import { loadConfig } from './config/load.js';
import type { ViewingFlags } from './viewing.js';

export interface OpenViewer {
  readonly viewer: Viewer;
  /** The name of the cluster in the kubeconfig, and the namespace of its context. */
  readonly clusterName: string;
  readonly namespace: string;
  readonly hasExtenders: boolean;
}

/** These are the user's credentials, found as kubectl finds them, and never those that `--config` names. */
export async function openViewer(flags: ViewingFlags): Promise<OpenViewer> {
  const config = flags.config ? await loadConfig(flags.config, silentLog) : undefined;
  const kubeconfig = flags.kubeconfig || process.env.KUBECONFIG || join(homedir(), '.kube', 'config');
  const access = { kubeconfig, context: flags.context };
  const connection = await connect({ ...access, qps: 50, burst: 100 }, clock, silentLog);
  const { api, namespace } = connection;
  const minor = await connection.serverMinor();
  const features = featuresOf(flags.emulatedVersion ?? (minor.ok ? minor.value : NEWEST_MINOR));
  return {
    viewer: new Viewer({ api, clock, engine: new Engine({ workers: 0 }), settings: config?.settings, features }),
    clusterName: loadAccess(access).cluster.name,
    namespace,
    hasExtenders: Boolean(config?.extenders.length),
  };
}
