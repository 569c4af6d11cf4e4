// What the flags and the configuration file come to, taken together.
import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { connect } from '../kube/connect.js';
import type { Elector } from '../kube/lease/elector.js';
import { defaultProfile, type Profile } from '../model/settings.js';
import type { Log } from '../runtime/log.js';
import type { Config } from './config/config.js';
import { UsageError } from './errors.js';
import type { Flags } from './flags.js';

type ClientOptions = Parameters<typeof connect>[0];
type LeaseOptions = ConstructorParameters<typeof Elector>[3];

type Address = Pick<LeaseOptions, 'namespace' | 'name'>;

const UNLIMITED_QPS = 1e9;
/** client-go adds up to this share of the retry period to each wait, and checks the deadline against it. */
const JITTER = 1.2;

export function withSchedulerName(config: Config, { config: file, schedulerName = [] }: Flags): Config {
  const { profiles } = config.settings;
  const names = [...new Set(schedulerName)];
  if (names.length === 0) return config;
  if (profiles.length > 1)
    throw new UsageError(`--scheduler-name cannot rename the ${profiles.length} profiles of --config`);
  const named = (name: string): Profile =>
    file
      ? { ...profiles[0]!, name, standsInForVolcano: profiles[0]!.standsInForVolcano || name === 'volcano' }
      : defaultProfile(name);
  return { ...config, settings: { ...config.settings, profiles: names.map(named) } };
}

export function clientOptions(flags: Flags, { client }: Config, log: Log): ClientOptions {
  const overruled = {
    '--kubeconfig': client.kubeconfig && client.kubeconfig !== flags.kubeconfig ? flags.kubeconfig : undefined,
    '--kube-api-qps': flags.kubeApiQps,
    '--kube-api-burst': flags.kubeApiBurst,
  };
  for (const [flag, value] of Object.entries(flags.config ? overruled : {}))
    if (value !== undefined) log.info('Flag has no effect', { flag, why: 'clientConnection in --config sets this' });

  const qps = (flags.config ? client.qps : flags.kubeApiQps) || 50;
  return {
    kubeconfig: client.kubeconfig || flags.kubeconfig || undefined,
    context: flags.context,
    master: flags.master || undefined,
    qps: qps < 0 ? UNLIMITED_QPS : qps,
    burst: (flags.config ? client.burst : flags.kubeApiBurst) || 100,
  };
}

/** Undefined if there is to be no election. */
export function leaseOptions(flags: Flags, config: Config): LeaseOptions | undefined {
  const { election } = config;
  if (flags.dryRun || !(flags.leaderElect ?? election.leaderElect ?? true)) return undefined;

  const leaseDurationMs = flags.leaderElectLeaseDuration || election.leaseDuration || 15_000;
  const renewDeadlineMs = flags.leaderElectRenewDeadline || election.renewDeadline || 10_000;
  const retryPeriodMs = flags.leaderElectRetryPeriod || election.retryPeriod || 2000;
  if (leaseDurationMs <= renewDeadlineMs)
    throw new Error('leaderElection.leaseDuration must be greater than renewDeadline');
  if (renewDeadlineMs <= JITTER * retryPeriodMs)
    throw new Error(`leaderElection.renewDeadline must be greater than ${JITTER} times retryPeriod`);

  return {
    ...leaseAddress(flags, config),
    identity: `${hostname()}_${randomUUID()}`,
    leaseDurationMs,
    renewDeadlineMs,
    retryPeriodMs,
  };
}

function leaseAddress(flags: Flags, { election, settings }: Config): Address {
  // A second scheduler that took kube-scheduler's Lease would stop every other pod from being scheduled.
  const names = settings.profiles.map(({ name }) => name);
  const usualName = names.includes('default-scheduler') ? 'kube-scheduler' : names[0]!;
  return {
    namespace: flags.leaderElectResourceNamespace || election.resourceNamespace || 'kube-system',
    name: flags.leaderElectResourceName || election.resourceName || usualName,
  };
}

/** The ConfigMap that keeps past use lies beside the Lease, whether or not there is an election. */
export function usageAddress(flags: Flags, config: Config): Address {
  const { namespace, name } = leaseAddress(flags, config);
  return { namespace, name: `${name}-usage` };
}
