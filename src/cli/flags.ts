// Every flag of kube-scheduler 1.34 to 1.37, and tutti's own.
import { type Command, Option } from 'commander';
import { readsGate } from '../model/features.js';
import { UsageError } from './errors.js';
import {
  address,
  boolean,
  commaList,
  curves,
  duration,
  emulatedVersion,
  featureGates,
  number,
  wholeNumber,
} from './flag-values.js';
import type { LogFormat } from './log.js';
import type { VersionFlags } from './server-version.js';

/** Durations are in milliseconds. A flag that was not given is undefined. */
export interface Flags extends VersionFlags {
  readonly config?: string;
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly master?: string;
  readonly kubeApiQps?: number;
  readonly kubeApiBurst?: number;
  readonly workers?: number;
  readonly dryRun?: boolean;
  readonly schedulerName?: string[];

  readonly leaderElect?: boolean;
  readonly leaderElectLeaseDuration?: number;
  readonly leaderElectRenewDeadline?: number;
  readonly leaderElectRetryPeriod?: number;
  readonly leaderElectResourceName?: string;
  readonly leaderElectResourceNamespace?: string;

  readonly securePort?: number;
  readonly bindAddress?: string;
  readonly certDir?: string;
  readonly tlsCertFile?: string;
  readonly tlsPrivateKeyFile?: string;
  readonly tlsMinVersion?: keyof typeof TLS_VERSIONS;
  readonly tlsCipherSuites?: string[];
  readonly tlsCurvePreferences?: string[];
  readonly disabledMetrics?: string[];

  readonly clientCaFile?: string;
  readonly authenticationKubeconfig?: string;
  readonly authenticationSkipLookup?: boolean;
  readonly authenticationTolerateLookupFailure?: boolean;
  readonly authenticationTokenWebhookCacheTtl?: number;
  readonly authorizationKubeconfig?: string;
  readonly authorizationAlwaysAllowPaths?: string[];
  readonly authorizationWebhookCacheAuthorizedTtl?: number;
  readonly authorizationWebhookCacheUnauthorizedTtl?: number;

  readonly v?: number;
  readonly loggingFormat?: LogFormat;
}

export const TLS_VERSIONS = {
  VersionTLS10: 'TLSv1',
  VersionTLS11: 'TLSv1.1',
  VersionTLS12: 'TLSv1.2',
  VersionTLS13: 'TLSv1.3',
} as const;

/** Parsers stand for themselves, and a list stands for the values allowed. */
type Row = [flags: string, help: string, parser?: ((text: string, earlier: never) => unknown) | string[]];

const INT32_MAX = 2 ** 31 - 1;

const HONOURED: Record<string, Row[]> = {
  'Scheduling:': [
    ['--config <file>', 'a KubeSchedulerConfiguration, in YAML or JSON'],
    ['--kubeconfig <file>', 'credentials, if --config names none (default: in-cluster)'],
    ['--context <name>', "the kubeconfig's context (default: its current one)"],
    ['--master <url>', "the API server, in place of the kubeconfig's"],
    ['--kube-api-qps <n>', 'requests a second, without --config (default: 50)', number],
    ['--kube-api-burst <n>', 'requests in a burst, without --config (default: 100)', wholeNumber(INT32_MAX)],
    [
      '--emulated-version <version>',
      "the kube-scheduler to match, such as 1.35 (default: the API server's)",
      emulatedVersion,
    ],
    [
      '--feature-gates <list>',
      'StorageCapacityScoring or NominatedNodeNameForExpectation, as Name=false',
      featureGates,
    ],
    ['--workers <n>', 'threads for the kernels; 0 runs them inline (default: the cores allowed)', wholeNumber(256)],
    ['--scheduler-name <list>', "the names to answer to, with no --config or in place of its one profile's", commaList],
    ['--dry-run [bool]', 'take no lease, write nothing, and compare with the live scheduler', boolean],
  ],
  'Leader election (these override --config):': [
    ['--leader-elect [bool]', 'schedule only while holding a Lease (default: true)', boolean],
    ['--leader-elect-lease-duration <time>', 'how long a standby waits for a silent leader (default: 15s)', duration],
    ['--leader-elect-renew-deadline <time>', 'how long a leader goes on without renewing (default: 10s)', duration],
    ['--leader-elect-retry-period <time>', 'the time between attempts (default: 2s)', duration],
    ['--leader-elect-resource-lock <type>', 'the kind of lock', ['leases']],
    ['--leader-elect-resource-name <name>', "the Lease (default: kube-scheduler, or the first profile's name)"],
    ['--leader-elect-resource-namespace <name>', "the Lease's namespace (default: kube-system)"],
  ],
  'Health and metrics:': [
    ['--secure-port <port>', 'the HTTPS port; 0 is off (default: 10259, or 0 in a dry run)', wholeNumber(65_535)],
    ['--bind-address <ip>', 'the address to listen on (default: all)', address],
    ['--tls-cert-file <file>', 'the serving certificate (default: self-signed)'],
    ['--tls-private-key-file <file>', "the serving certificate's key"],
    ['--cert-dir <dir>', 'where to look for kube-scheduler.crt and kube-scheduler.key'],
    ['--tls-min-version <version>', 'the oldest protocol', Object.keys(TLS_VERSIONS)],
    ['--tls-cipher-suites <list>', "the TLS 1.2 ciphers, by Go's names", commaList],
    ['--tls-curve-preferences <list>', 'the key exchanges, by their numbers in TLS', curves],
    ['--disabled-metrics <list>', 'metrics to leave out', commaList],
  ],
  'Access to metrics:': [
    ['--client-ca-file <file>', "the authority for client certificates (default: the cluster's)"],
    ['--authentication-kubeconfig <file>', 'credentials for TokenReviews (default: in-cluster)'],
    ['--authentication-skip-lookup [bool]', "do not read the cluster's client authority", boolean],
    ['--authentication-tolerate-lookup-failure [bool]', 'start even if it cannot be read (default: true)', boolean],
    ['--authentication-token-webhook-cache-ttl <time>', 'how long to remember a token (default: 10s)', duration],
    ['--authorization-kubeconfig <file>', 'credentials for SubjectAccessReviews (default: in-cluster)'],
    ['--authorization-always-allow-paths <list>', 'open paths (default: /healthz,/readyz,/livez)', commaList],
    ['--authorization-webhook-cache-authorized-ttl <time>', 'how long to remember a yes (default: 10s)', duration],
    ['--authorization-webhook-cache-unauthorized-ttl <time>', 'how long to remember a no (default: 10s)', duration],
  ],
  'Logs:': [
    ['-v, --v <level>', 'verbosity (default: 0)', wholeNumber(INT32_MAX)],
    ['--logging-format <format>', 'the layout of a line', ['text', 'json']],
  ],
};

/** Flags that are accepted and logged, under the reason why they do nothing. */
const WITHOUT_EFFECT: Record<string, string[]> = {
  'there is no /debug/pprof': ['--profiling [bool]', '--contention-profiling [bool]'],
  'the encoding is chosen for each resource': ['--kube-api-content-type <type>'],
  'waiting pods are woken by the changes that could help them': ['--pod-max-in-unschedulable-pods-duration <time>'],
  'no feature of tutti depends on it': ['--min-compatibility-version <list>'],
  'the secure port speaks HTTP/1.1': ['--disable-http2-serving [bool]', '--http2-max-streams-per-connection <n>'],
  'the socket has the options that Node.js gives it': [
    '--permit-address-sharing [bool]',
    '--permit-port-sharing [bool]',
  ],
  'names in request headers are never trusted': [
    '--requestheader-allowed-names <list>',
    '--requestheader-client-ca-file <file>',
    '--requestheader-extra-headers-prefix <list>',
    '--requestheader-group-headers <list>',
    '--requestheader-uid-headers <list>',
    '--requestheader-username-headers <list>',
  ],
  'no metric is hidden, and every label is bounded': [
    '--allow-metric-labels <list>',
    '--allow-metric-labels-manifest <file>',
    '--show-hidden-metrics-for-version <version>',
  ],
  'logs go unbuffered to standard error, at one verbosity': [
    '--log-flush-frequency <time>',
    '--log-json-info-buffer-size <size>',
    '--log-json-split-stream [bool]',
    '--log-text-info-buffer-size <size>',
    '--log-text-split-stream [bool]',
    '--vmodule <list>',
  ],
};

const REFUSED: Record<string, string> = {
  '--write-config-to <file>': 'tutti reads the file that kube-scheduler writes',
  '--tls-sni-cert-key <pair>': 'give one certificate for every name, with --tls-cert-file',
};

export function addFlags(command: Command): void {
  for (const [heading, rows] of Object.entries(HONOURED)) {
    for (const [flags, help, parser] of rows) {
      const option = new Option(flags, help).helpGroup(heading);
      if (Array.isArray(parser)) option.choices(parser);
      else if (parser) option.argParser(parser as (text: string) => unknown);
      command.addOption(option);
    }
  }
  for (const flags of Object.values(WITHOUT_EFFECT).flat()) command.addOption(new Option(flags).hideHelp());
  for (const [flags, instead] of Object.entries(REFUSED)) {
    const option = new Option(flags).hideHelp().argParser(() => {
      throw new UsageError(`${option.long} is not supported: ${instead}`);
    });
    command.addOption(option);
  }
}

/** The flags given that do nothing, each with the reason. */
export function flagsWithoutEffect(flags: Flags): { flag: string; why: string }[] {
  const idle = Object.entries(WITHOUT_EFFECT).flatMap(([why, group]) =>
    group
      .map((spelling) => new Option(spelling))
      .filter((option) => option.attributeName() in flags)
      .map((option) => ({ flag: option.long!, why })),
  );
  const gates = [...(flags.featureGates?.keys() ?? [])].filter((name) => !readsGate(name));
  const why = `tutti follows the objects that the cluster serves, and does not read ${gates.join(', ')}`;
  return gates.length > 0 ? [...idle, { flag: '--feature-gates', why }] : idle;
}
