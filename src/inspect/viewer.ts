import { recallStarts } from '../cache/evidence.js';
import type { Engine } from '../engine/engine.js';
import type { Api, Failure, Outage, WatchSink } from '../kube/api.js';
import type { Features } from '../model/features.js';
import { type ApiObject, type Kind, resourceName } from '../model/kinds.js';
import { fields, text } from '../model/raw.js';
import { defaultProfile, defaultSettings, type Settings } from '../model/settings.js';
import type { Clock } from '../runtime/clock.js';
import { silentLog } from '../runtime/log.js';
import { blindObserver } from '../runtime/observer.js';
import { Scheduler } from '../scheduler.js';

/** How long the other kinds get once pods and nodes have been read. */
const PATIENCE_MS = 5000;
const LIST_ATTEMPTS = 3;
/** Scheduler names are the tenants' to choose, and each new one costs a pass over the pods. */
const MOST_PROFILES = 64;

/** The user may not list every pod, or every node. */
export class Forbidden extends Error {}

export interface ViewerOptions {
  readonly api: Api;
  readonly clock: Clock;
  readonly engine: Engine;
  /** By default, there is a default profile for each `schedulerName` that a waiting pod uses. */
  readonly settings: Settings | undefined;
  readonly features?: Features;
}

/** A scheduler that never leads: its state follows the cluster, and it writes nothing. */
export class Viewer {
  /** Called when anything that is watched may have changed. */
  onChange: () => void = () => {};
  readonly scheduler: Scheduler;
  /** Resolves once the cluster has been read, and rejects if its pods or nodes cannot be. */
  readonly loaded: Promise<void>;
  readonly #adopted: Set<string> | undefined;
  #load!: { resolve(): void; reject(error: Error): void };
  #patient = false;
  #recalled = false;

  constructor({ api, clock, engine, settings, features }: ViewerOptions) {
    this.#adopted = settings ? undefined : new Set();
    const refuse = (): Promise<Failure> => Promise.resolve({ ok: false, status: 403, message: 'a viewer only reads' });
    this.scheduler = new Scheduler({
      api: {
        watch: (kind, sink) => api.watch(kind, this.#overhear(kind, sink)),
        get: (target) => api.get(target),
        list: (kind, namespace) => api.list(kind, namespace),
        ...{ bind: refuse, create: refuse, emit: refuse, update: refuse, patch: refuse, remove: refuse },
      },
      clock,
      engine,
      settings: settings ?? defaultSettings(),
      log: silentLog,
      observer: blindObserver,
      host: 'viewer',
    });
    // The default profile has only decided which kinds are watched. Those that count come with the pods.
    if (!settings) this.scheduler.cache.profiles.clear();
    this.loaded = new Promise((resolve, reject) => (this.#load = { resolve, reject }));
    void this.scheduler.failed.then(this.#load.reject);
    if (features) this.scheduler.emulate(features);
    this.scheduler.watch();
  }

  /** Runs `look` between rounds. Nothing else touches the state until it is done, and it must undo what it tries. */
  read<T>(look: (scheduler: Scheduler) => Promise<T>): Promise<T> {
    const { loop, cache } = this.scheduler;
    return new Promise((resolve, reject) => {
      const attempt = (): Promise<void> | void => {
        if (!this.#recalled && (this.#recalled = this.scheduler.ready)) recallStarts(cache);
        // The queue catches up with these at the end of the round.
        if (cache.pods.changed.size + cache.gangs.changed.size > 0) return loop.defer(attempt);
        cache.settle();
        return look(this.scheduler).then(resolve, reject);
      };
      loop.defer(attempt);
    });
  }

  #overhear(kind: Kind, sink: WatchSink): WatchSink {
    let failures = 0;
    const tell =
      <A extends unknown[]>(pass: (...values: A) => void) =>
      (...values: A): void => {
        pass(...values);
        this.onChange();
      };
    const adopt = (object: ApiObject): void => {
      const { nodeName, schedulerName } = fields(object.spec);
      if (kind === 'pod' && !nodeName) this.#adopt(text(schedulerName) || 'default-scheduler');
      // A group with no pods names no scheduler, and only one that stands in for Volcano admits it.
      if (kind === 'volcanoGroup') this.#adopt('volcano');
    };
    return {
      listStarted: () => sink.listStarted(),
      listed(objects) {
        objects.forEach(adopt);
        sink.listed(objects);
      },
      listFinished: tell(() => {
        sink.listFinished();
        this.#reviewLoad();
      }),
      changed: tell((object: ApiObject) => {
        adopt(object);
        sink.changed(object);
      }),
      deleted: tell((object: ApiObject) => sink.deleted(object)),
      interrupted: tell((outage: Outage, message: string) => {
        sink.interrupted(outage, message);
        const hopeless = outage !== 'failing' || ++failures === LIST_ATTEMPTS;
        if (hopeless && (kind === 'pod' || kind === 'node'))
          this.#load.reject(
            new (outage === 'forbidden' ? Forbidden : Error)(`cannot list ${resourceName(kind)}: ${message}`),
          );
        this.#reviewLoad();
      }),
      resumed: tell(() => sink.resumed()),
    };
  }

  #reviewLoad(): void {
    const { loop, cache } = this.scheduler;
    loop.defer(() => {
      if (cache.pods.availability !== 'ready' || cache.nodeStore.availability !== 'ready') return;
      if (cache.sources.every(({ availability }) => availability !== 'loading')) return this.#load.resolve();
      if (!this.#patient)
        loop.later(PATIENCE_MS, () => {
          this.#load.resolve();
          this.onChange();
        });
      this.#patient = true;
    });
  }

  /** Makes a profile for a waiting pod's scheduler, before the pod itself is applied. */
  #adopt(name: string): void {
    if (!this.#adopted || this.#adopted.has(name) || this.#adopted.size === MOST_PROFILES) return;
    this.#adopted.add(name);
    const { loop, cache, planner } = this.scheduler;
    loop.defer(() => {
      // The queue that a pod is charged to depends on whether it has a profile.
      const tx = planner.begin();
      for (const { pod } of [...cache.ledger.podInfos()]) if (pod.schedulerName === name) tx.remove(pod);
      cache.profiles.set(name, defaultProfile(name));
      tx.rollback();
      for (const gang of cache.gangs.all()) if (!gang.admitted) cache.gangs.touch(gang);
    });
  }
}
