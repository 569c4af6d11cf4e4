import type { Api, CallOptions, Reply } from '../kube/api.js';
import type { ApiObject, Kind } from '../model/kinds.js';
import type { Clock } from '../runtime/clock.js';
import { MultiMap } from '../util/multimap.js';
import { admit } from './admission.js';
import { EventLog } from './events.js';
import { type Address, addressOf, fieldsAt, kindOf, Refusal } from './objects.js';
import { applyPatch } from './patch.js';
import { Server } from './server.js';
import type { Listener } from './store.js';
import { EmbeddedWatch } from './watch.js';

export type { Change } from './store.js';

export interface Connection extends Api {
  /** As after a crash: the watches fall silent, and later calls do nothing and are never answered. */
  disconnect(): void;
}

/**
 * An API server in memory. Schedulers reach it through `connect`; the other verbs stand for everyone else, act at once
 * and throw if refused. Objects are shared, never copied, so do not change one that has gone in or come out.
 */
export class EmbeddedCluster {
  readonly events = new EventLog();
  /** Requests to write that have come through a connection, events and refused ones included. */
  writes = 0;
  private readonly server: Server;
  private readonly watches = new MultiMap<Kind, EmbeddedWatch>();

  constructor(readonly clock: Clock) {
    this.server = new Server(clock);
    this.onChange((change) => this.watches.get(change.kind)?.forEach((watch) => watch.push(change)));
  }

  connect(): Connection {
    const { server } = this;
    const own = new Set<EmbeddedWatch>();
    let connected = true;
    const call = <T>(request: () => T): Promise<Reply<T>> =>
      connected ? Promise.resolve(answer(request)) : new Promise(() => {});
    const write = <T>(options: CallOptions | undefined, request: () => T): Promise<Reply<T>> => {
      if (connected && !options?.dryRun) this.writes++;
      return call(request);
    };
    return {
      watch: (kind, sink) => {
        const watch: EmbeddedWatch = new EmbeddedWatch(kind, sink, server, this.clock, () => {
          this.watches.file(kind, watch, -1);
          own.delete(watch);
        });
        this.watches.file(kind, watch, 1);
        own.add(watch);
        if (!connected) watch.stop();
        return watch;
      },
      get: (target, options) => call(() => server.read(target, options)),
      list: (kind, namespace) => call(() => server.list(kind, namespace)),
      bind: (binding, options) => write(options, () => server.bind(binding, options)),
      create: (kind, object, options) => write(options, () => server.create(kind, object, options)),
      emit: (event) => write(undefined, () => this.events.add(event)),
      update: (kind, object, options) => write(options, () => server.update(kind, object, options)),
      patch: (target, patch, options) => write(options, () => void server.patch(target, patch, options)),
      remove: (target, uid, options) => write(options, () => server.remove(target, uid, options)),
      disconnect: () => {
        connected = false;
        for (const watch of own) watch.stop();
      },
    };
  }

  /**
   * Creates an object, with any UID, age and status that it has, or replaces its namesake, which keeps its status and
   * node if none is given. A namesake with another UID is removed first. A missing namespace is created.
   */
  apply(object: ApiObject): ApiObject {
    const kind = kindOf(object);
    if (!kind) throw new Refusal(404, `no kind "${object.kind}" is served in version "${object.apiVersion}"`);
    const { store } = this.server;
    const before = store.get(addressOf(kind, object));
    if (!before) return this.server.insert(kind, object);
    if (object.metadata.uid && object.metadata.uid !== before.metadata.uid) {
      store.remove(kind, before);
      return this.server.insert(kind, object);
    }
    const { nodeName } = kind === 'pod' ? fieldsAt(before, 'spec') : {};
    const merged = {
      ...(before.status !== undefined && { status: before.status }),
      ...object,
      ...(nodeName !== undefined && { spec: { nodeName, ...fieldsAt(object, 'spec') } }),
    };
    return this.server.replace(kind, before, admit(kind, merged, store));
  }

  /** Patches any part of an object, status and spec alike. */
  patch(target: Address, patch: object): ApiObject {
    const before = this.server.read(target);
    return this.server.replace(target.kind, before, applyPatch(before, patch, target.kind === 'pod') as ApiObject);
  }

  /** Deletes an object, if it is there. A bound pod that has not finished stays, terminating, until `finishDeletion`. */
  delete(target: Address): void {
    if (this.get(target)) this.server.remove(target, undefined);
  }

  /** Deletes with no grace, as the kubelet does once a pod has stopped. Finalizers still hold the object. */
  finishDeletion(target: Address): void {
    if (this.get(target)) this.server.remove(target, undefined, { graceSeconds: 0 });
  }

  finishPod(target: Omit<Address, 'kind'>, phase: 'Succeeded' | 'Failed'): void {
    this.patch({ ...target, kind: 'pod' }, { status: { phase } });
  }

  get(target: Address): ApiObject | undefined {
    return this.server.store.get(target);
  }

  objects(kind: Kind, namespace?: string): ApiObject[] {
    return this.server.store.list(kind, namespace);
  }

  /** The listener is called within each write, so one that writes in turn should do that from a timer. Returns a cancel. */
  onChange(listener: Listener): () => void {
    return this.server.store.onChange(listener);
  }

  /** Installs or removes a kind's CRD. Every kind starts out served. Removal takes the kind's objects with it. */
  setServed(kind: Kind, served: boolean): void {
    const { store, unserved } = this.server;
    if (served !== unserved.has(kind)) return;
    if (served) unserved.delete(kind);
    else unserved.add(kind);
    for (const object of store.list(kind)) store.remove(kind, object);
    // From a timer, so that the deletions are delivered first.
    this.clock.after(0, () => this.watches.get(kind)?.forEach((watch) => watch.relist()));
  }
}

function answer<T>(request: () => T): Reply<T> {
  try {
    return { ok: true, value: request() };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { ok: false, status: error.status, message: error.message };
  }
}
