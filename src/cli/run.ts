// The scheduler's life as a process: wire it up, lead when allowed to, and end in order.
import { once } from 'node:events';
import { hostname } from 'node:os';
import { Engine } from '../engine/engine.js';
import type { Api } from '../kube/api.js';
import { connect } from '../kube/connect.js';
import type { Extenders } from '../kube/extenders/extenders.js';
import { Elector } from '../kube/lease/elector.js';
import { startLeaseThread } from '../kube/lease/thread.js';
import { systemClock as clock, sleep } from '../runtime/clock.js';
import type { Log } from '../runtime/log.js';
import { blindObserver } from '../runtime/observer.js';
import { Scheduler } from '../scheduler.js';
import { type Config, loadConfig } from './config/load.js';
import { withoutBinds, withoutWrites } from './dry-run.js';
import { causeOf } from './errors.js';
import type { Flags } from './flags.js';
import { clientOptions, leaseOptions, usageAddress, withSchedulerName } from './options.js';
import { followVersion } from './server-version.js';
import { defaultWorkers } from './workers.js';

/** A replica that wins the Lease this soon lists the cluster once, where a standby lists it again on taking over. */
const QUICK_ELECTION_MS = 500;

async function extendersFor(
  config: Config,
  flags: Flags,
  api: Api,
  log: Log,
  leads: () => boolean,
): Promise<Extenders | undefined> {
  if (config.extenders.length === 0) return undefined;
  const { createExtenders } = await import('../kube/extenders/http-extenders.js');
  const extenders = await createExtenders(config.extenders, api, log, leads);
  return flags.dryRun ? withoutBinds(extenders) : extenders;
}

/** Settles when the Lease has been won and lost again. */
async function campaign(elector: Elector, scheduler: Scheduler, warm: boolean, shutdown: AbortSignal): Promise<void> {
  const elected = elector.acquire(shutdown);
  const atOnce = await Promise.race([elected, sleep(clock, QUICK_ELECTION_MS)]);
  if (warm && !atOnce && !shutdown.aborted) scheduler.watch();
  if ((await elected) && !shutdown.aborted) scheduler.lead();
  await elector.lost;
}

/** Schedules until told to stop, and gives the exit code. Throws if it cannot start. */
export async function run(flags: Flags, log: Log, shutdown: AbortSignal): Promise<number> {
  const config = withSchedulerName(await loadConfig(flags.config, log), flags);
  const { settings, delayCacheUntilActive } = config;
  const lease = leaseOptions(flags, config);
  const client = clientOptions(flags, config, log);
  const connection = await connect(client, clock, log);
  const verdict = flags.dryRun ? new (await import('../inspect/verdict.js')).Verdict(log) : undefined;
  const api = verdict ? withoutWrites(connection.api, log, verdict) : connection.api;

  const elector = lease && new Elector(api, clock, log, lease);
  if (elector) startLeaseThread(elector, client, log);
  const leads = (): boolean => elector?.holds() ?? true;
  connection.fence(() => !flags.dryRun && leads());

  const port = flags.securePort ?? (flags.dryRun ? 0 : 10_259);
  const securePort = port ? new (await import('./secure-port.js')).SecurePort(flags, settings, log) : undefined;
  const workers = flags.workers ?? defaultWorkers();
  const scheduler = new Scheduler({
    api,
    clock,
    log,
    settings,
    engine: new Engine({ workers, log, thrifty: flags.workers === undefined }),
    observer: securePort?.metrics ?? blindObserver,
    extenders: await extendersFor(config, flags, api, log, leads),
    host: hostname(),
    usageRecord: usageAddress(flags, config),
  });
  verdict?.follow(scheduler);
  const versionKnown = followVersion({ connection, clock, log, flags }, (features) => scheduler.emulate(features));
  await securePort?.open(port, {
    ready: () => scheduler.ready || (delayCacheUntilActive && !leads()),
    scheduler,
    lease: lease && { name: lease.name, held: leads },
  });
  await versionKnown;
  if (shutdown.aborted) return 0;

  const profiles = settings.profiles.map(({ name }) => name).join(',');
  log.info('Starting tutti', { profiles, workers, dryRun: flags.dryRun });
  const failures = [scheduler.failed.then((error) => ({ err: causeOf(error), stack: error.stack }))];
  if (elector) {
    const lost = campaign(elector, scheduler, !delayCacheUntilActive, shutdown);
    failures.push(lost.then(() => ({ err: 'the lease was lost', stack: undefined })));
  } else scheduler.lead();

  const stopped = once(shutdown, 'abort').then(() => {
    log.info('Stopping once the commits in flight have ended');
    return scheduler.stop();
  });
  // The Lease is renewed for as long as commits go on, and losing it ends them at once.
  const failure = await Promise.race([stopped, ...failures]);
  if (failure) {
    log.error('Cannot go on', failure);
    return 1;
  }
  verdict?.report(true);
  await elector?.release();
  return 0;
}
