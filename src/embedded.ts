// A user's objects in the embedded cluster, with the real scheduler on it. Simulations and replays start here.
import { Engine } from './engine/engine.js';
import { featuresOf, NEWEST_MINOR } from './model/features.js';
import type { ApiObject } from './model/kinds.js';
import { defaultProfile, defaultSettings, type Settings } from './model/settings.js';
import { type Log, silentLog } from './runtime/log.js';
import { blindObserver } from './runtime/observer.js';
import { Scheduler } from './scheduler.js';
import { runClaimController } from './sim/claim-controller.js';
import { VirtualClock } from './sim/clock.js';
import { EmbeddedCluster } from './sim/cluster.js';
import { runDeviceDriver, runDevicePlugin } from './sim/device-plugin.js';
import { type AddedNodes, addNodes } from './sim/input/added-nodes.js';
import { load } from './sim/input/load.js';
import { unadmittedGroups } from './sim/input/stand-in-queues.js';
import type { PodObject } from './sim/objects.js';
import { runVolumeController } from './sim/volume-controller.js';

export interface ClusterOptions {
  /** Nodes, pods, groups, queues and the rest. Workloads, such as Jobs and Deployments, are expanded into pods. */
  readonly objects: readonly ApiObject[];
  /** By default, there is a default profile for each `schedulerName` that the pods use. */
  readonly settings?: Settings | undefined;
  /** The release of kube-scheduler to match, such as 35 for 1.35. By default, the newest. */
  readonly kubernetesMinor?: number | undefined;
  readonly addNodes?: AddedNodes | undefined;
  /** Threads for large batches, 0 by default. The result is the same for any number. */
  readonly workers?: number | undefined;
}

export class Embedded {
  /** It starts at the real time, so that the objects of a dump are as old as the live scheduler would find them. */
  readonly clock = new VirtualClock(Math.floor(Date.now() / 1000) * 1000);
  readonly cluster = new EmbeddedCluster(this.clock);
  readonly notes: Set<string>;
  readonly settings: Settings;
  readonly #options: Omit<ClusterOptions, 'objects'>;

  /** Throws, naming the object and the cause, if an API server would refuse one of the objects. */
  constructor({ objects, ...options }: ClusterOptions) {
    this.#options = options;
    this.notes = new Set(load(this.cluster, objects));
    if (options.addNodes) addNodes(this.cluster, options.addNodes);
    this.settings = options.settings ?? settingsFor(this.cluster);
  }

  /** Lets a scheduler lead while `drive` moves the clock. It needs no stopping: the clock never moves again. */
  async run<T>(drive: (scheduler: Scheduler) => Promise<T>): Promise<T> {
    const { cluster, clock, settings, notes } = this;
    const { workers = 0, kubernetesMinor = NEWEST_MINOR } = this.#options;
    runVolumeController(cluster);
    runClaimController(cluster);
    runDevicePlugin(cluster);
    runDeviceDriver(cluster);
    await clock.advance(0);
    const log: Log = { ...silentLog, error: (message) => notes.add(`the scheduler logged an error: ${message}`) };
    const engine = new Engine({ workers });
    try {
      const api = cluster.connect();
      const scheduler = new Scheduler({
        api,
        clock,
        log,
        settings,
        engine,
        observer: blindObserver,
        host: 'simulation',
      });
      clock.pauseFor(() => scheduler.working);
      scheduler.emulate(featuresOf(kubernetesMinor));
      scheduler.lead();
      return await Promise.race([scheduler.failed.then((fault) => Promise.reject(fault)), drive(scheduler)]);
    } finally {
      await engine.close();
    }
  }
}

function settingsFor(cluster: EmbeddedCluster): Settings {
  const names = new Set((cluster.objects('pod') as PodObject[]).map(({ spec }) => spec.schedulerName));
  // A group with no pods names no scheduler.
  if (unadmittedGroups(cluster).length > 0) names.add('volcano');
  return defaultSettings(names.size > 0 ? [...names].sort().map((name) => defaultProfile(name)) : undefined);
}
