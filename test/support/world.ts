// The real scheduler on the embedded cluster, under a virtual clock.
import { onTestFinished } from 'vitest';
import { Engine } from '../../src/engine/engine.js';
import { featuresOf, NEWEST_MINOR } from '../../src/model/features.js';
import { defaultProfile, defaultSettings } from '../../src/model/settings.js';
import { silentLog } from '../../src/runtime/log.js';
import { Scheduler } from '../../src/scheduler.js';
import { VirtualClock } from '../../src/sim/clock.js';
import { EmbeddedCluster } from '../../src/sim/cluster.js';
import { runKubelet } from '../../src/sim/kubelet.js';
import { spinGuard } from './spin-guard.js';

const targetOf = ({ metadata: { namespace, name } }) => ({ kind: 'pod' as const, namespace, name });
const isLive = ({ metadata, spec, status }) =>
  spec.nodeName && !metadata.deletionTimestamp && !['Succeeded', 'Failed'].includes(status.phase);

/** A `key` is a pod's name, or the part before a hyphen: `job` is `job-0`, `job-1` and so on. */
export class World {
  clock = new VirtualClock();
  cluster = new EmbeddedCluster(this.clock);
  /** Names of the pods that began to terminate, other than through `remove`. They stay until removed. */
  evicted = new Set<string>();
  scheduler;
  api;
  #fault;

  constructor(...objects) {
    runKubelet(this.cluster);
    this.cluster.onChange(({ kind, before, after }) => {
      if (kind === 'pod' && after?.metadata.deletionTimestamp && !before?.metadata.deletionTimestamp)
        this.evicted.add(after.metadata.name);
    });
    this.clock.pauseFor(() => this.scheduler?.working);
    this.add(objects);
  }

  /** Takes objects, gangs and lists of them. Pods get a long grace, so that an evicted one keeps its room. */
  add(...things) {
    for (const object of things.flat(Infinity).flatMap((thing) => thing?.objects ?? thing ?? [])) {
      this.cluster.apply(
        object.kind === 'Pod' ? { ...object, spec: { terminationGracePeriodSeconds: 1e6, ...object.spec } } : object,
      );
    }
    return this;
  }

  /** `profiles` are laid over the default one. `wrap` may put faults between the scheduler and the cluster. */
  async start({
    profiles = [{}],
    engine: engineOptions = { workers: 0 },
    wrap = (api) => api,
    settleMs = 5000,
    minor = NEWEST_MINOR,
    ...rest
  } = {}) {
    const engine = new Engine(engineOptions);
    onTestFinished(() => engine.close());
    const settings = defaultSettings(profiles.map((profile) => ({ ...defaultProfile(profile.name), ...profile })));
    this.api = this.cluster.connect();
    const options = { clock: this.clock, log: silentLog, observer: spinGuard(this.clock), host: 'test', ...rest };
    this.scheduler = new Scheduler({ api: wrap(this.api), settings, engine, ...options });
    void this.scheduler.failed.then((error) => (this.#fault = error));
    this.scheduler.emulate(featuresOf(minor));
    this.scheduler.lead();
    return this.settle(settleMs);
  }

  crash() {
    this.api.disconnect();
  }

  async settle(ms = 5000) {
    await this.clock.advance(ms);
    if (this.#fault) throw this.#fault;
    return this;
  }

  pods(key) {
    return this.cluster.objects('pod').filter(({ metadata: { name } }) => name === key || name.startsWith(`${key}-`));
  }

  /** The nodes of the live pods, sorted, with repeats. */
  where(key) {
    return this.pods(key)
      .filter(isLive)
      .map(({ spec }) => spec.nodeName)
      .sort();
  }

  /** The PodScheduled condition of the first pod that is not bound. */
  why(key) {
    return this.pods(key)
      .find(({ spec }) => !spec.nodeName)
      ?.status.conditions?.find(({ type }) => type === 'PodScheduled');
  }

  finish(key, phase = 'Succeeded') {
    for (const pod of this.pods(key).filter(isLive)) this.cluster.finishPod(targetOf(pod), phase);
    return this;
  }

  remove(...keys) {
    for (const pod of keys.flatMap((key) => this.pods(key))) this.cluster.finishDeletion(targetOf(pod));
    return this;
  }
}
