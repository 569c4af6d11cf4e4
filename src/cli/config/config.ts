import type { ExtenderConfig } from '../../kube/extenders/http-extenders.js';
import { defaultProfile, defaultSettings, type Profile, type Settings } from '../../model/settings.js';
import type { Log } from '../../runtime/log.js';
import { readExtenders } from './extenders.js';
import { percentageOfNodesToScore, readProfile } from './profile.js';
import { distinct, duration, fields, flag, ignored, integer, mapping, number, oneOf, Place, text } from './readers.js';
import type { Read, Reader } from './readers.js';

export const CONFIG_TYPE = { apiVersion: 'kubescheduler.config.k8s.io/v1', kind: 'KubeSchedulerConfiguration' };

const clientConnection = fields({
  kubeconfig: text,
  qps: number,
  burst: integer(0),
  contentType: ignored(text, 'the encoding is chosen for each resource'),
  acceptContentTypes: ignored(text, 'the encoding is chosen for each resource'),
});

const leaderElection = fields({
  leaderElect: flag,
  leaseDuration: duration,
  renewDeadline: duration,
  retryPeriod: duration,
  resourceLock: oneOf('leases'),
  resourceName: text,
  resourceNamespace: text,
});

/** A KubeSchedulerConfiguration. `client` and `election` hold only what the file sets, because flags have a say too. */
export interface Config {
  readonly settings: Settings;
  readonly client: Read<typeof clientConnection>;
  /** Durations are in milliseconds. */
  readonly election: Read<typeof leaderElection>;
  readonly extenders: ExtenderConfig[];
  readonly delayCacheUntilActive: boolean;
}

const profiles: Reader<Profile[]> = (value, place) => {
  const isOnlyProfile = Array.isArray(value) && value.length === 1;
  const profile: Reader<Profile> = (entry, here) => readProfile(entry, here, isOnlyProfile);
  return distinct(profile, ({ name }) => name)(value, place);
};

const configuration = fields({
  apiVersion: text,
  kind: text,
  clientConnection,
  leaderElection,
  profiles,
  extenders: readExtenders,
  podInitialBackoffSeconds: integer(1),
  podMaxBackoffSeconds: integer(1),
  delayCacheUntilActive: flag,
  percentageOfNodesToScore,
  parallelism: ignored(integer(1), '--workers sets the number of threads'),
  enableProfiling: ignored(flag, 'there is no /debug/pprof'),
  enableContentionProfiling: ignored(flag, 'there is no /debug/pprof'),
});

export function readConfig(document: unknown, log: Log): Config {
  const top = new Place(log);
  // First, so that the wrong file is not reported as a misspelt field.
  for (const key of ['kind', 'apiVersion'] as const) oneOf(CONFIG_TYPE[key])(mapping(document, top)[key], top.at(key));
  const file = configuration(document, top);

  const usual = defaultSettings();
  const backoffInitialMs = (file.podInitialBackoffSeconds ?? 0) * 1000 || usual.backoffInitialMs;
  const backoffMaxMs = (file.podMaxBackoffSeconds ?? 0) * 1000 || usual.backoffMaxMs;
  if (backoffMaxMs < backoffInitialMs)
    throw top.at('podMaxBackoffSeconds').error('must be at least podInitialBackoffSeconds');

  const extenders = file.extenders ?? [];
  const leftToExtenders = extenders
    .flatMap(({ managedResources = [] }) => managedResources)
    .filter(({ ignoredByScheduler }) => ignoredByScheduler)
    .map(({ name }) => name);
  const withExtenders = (profile: Profile): Profile => ({
    ...profile,
    ignoredResources: [...profile.ignoredResources, ...leftToExtenders],
  });

  return {
    settings: {
      profiles: (file.profiles?.length ? file.profiles : [defaultProfile()]).map(withExtenders),
      backoffInitialMs,
      backoffMaxMs,
    },
    client: file.clientConnection ?? {},
    election: file.leaderElection ?? {},
    extenders,
    delayCacheUntilActive: file.delayCacheUntilActive ?? false,
  };
}
