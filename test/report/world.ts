// A reporter on the embedded cluster, with a place to inject faults.
import type { Api, Reply } from '../../src/kube/api.js';
import { parsePod } from '../../src/model/pod.js';
import type { Pod } from '../../src/model/types.js';
import { Reporter } from '../../src/report/reporter.js';
import { sleep } from '../../src/runtime/clock.js';
import { silentLog } from '../../src/runtime/log.js';
import { VirtualClock } from '../../src/sim/clock.js';
import { EmbeddedCluster } from '../../src/sim/cluster.js';
import { pod } from '../support/objects.js';

export const address = (name: string) => ({ kind: 'pod', namespace: 'default', name }) as const;

export class World {
  readonly clock = new VirtualClock();
  readonly cluster = new EmbeddedCluster(this.clock);
  readonly reporter: Reporter;
  /** `verb kind`, for each write. */
  readonly writes: string[] = [];
  readonly patches: object[] = [];
  readonly errors: string[] = [];
  /** The status with which to refuse a write. */
  fault: (write: string) => number | undefined = () => undefined;
  latencyMs = 10;
  /** While true, the reporter goes on seeing pods as they were created. */
  watchHeld = false;
  readonly #created = new Map<string, Pod>();

  constructor() {
    const real = this.cluster.connect();
    const api: Api = {
      ...real,
      emit: (event) => this.#write('create event', () => real.emit(event)),
      create: (kind, object) => this.#write(`create ${kind}`, () => real.create(kind, object)),
      patch: (target, patch, options) => {
        this.patches.push(patch);
        // The embedded cluster keeps no events to patch.
        const accept = async () => ({ ok: true, value: undefined }) as const;
        const request = target.kind === 'event' ? accept : () => real.patch(target, patch, options);
        return this.#write(`patch ${target.kind}`, request);
      },
    };
    const newest = (uid: string) => {
      const created = this.#created.get(uid);
      return !created || this.watchHeld ? created : this.pod(created.name);
    };
    const log = { ...silentLog, error: (message: string) => void this.errors.push(message) };
    this.reporter = new Reporter({ api, clock: this.clock, log, host: 'here', pod: newest });
  }

  add(name: string, status?: Record<string, unknown>): Pod {
    const created = parsePod(this.cluster.apply(pod(name, status && { status })));
    this.#created.set(created.uid, created);
    return created;
  }

  pod(name: string): Pod | undefined {
    const object = this.cluster.get(address(name));
    return object && parsePod(object);
  }

  settle(): Promise<void> {
    return this.clock.advance(600_000);
  }

  async #write<T>(write: string, request: () => Promise<Reply<T>>): Promise<Reply<T>> {
    this.writes.push(write);
    await sleep(this.clock, this.latencyMs);
    const status = this.fault(write);
    return status === undefined ? request() : { ok: false, status, message: `injected ${status}` };
  }
}
