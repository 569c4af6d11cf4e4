// A committer on the embedded cluster, with a stand-in for the scheduler and a place to inject faults.
import { Committer } from '../../src/apply/commit/committer.js';
import type { Claims, CommitHost, Outcome } from '../../src/apply/commit/contract.js';
import type { Api, Failure, Reply } from '../../src/kube/api.js';
import type { Extenders } from '../../src/kube/extenders/extenders.js';
import type { Plan } from '../../src/model/plan.js';
import { parsePod } from '../../src/model/pod.js';
import type { Pod } from '../../src/model/types.js';
import { sleep } from '../../src/runtime/clock.js';
import { silentLog } from '../../src/runtime/log.js';
import { VirtualClock } from '../../src/sim/clock.js';
import { EmbeddedCluster } from '../../src/sim/cluster.js';
import { pod } from '../support/objects.js';

export const LATENCY_MS = 10;

type Verb = 'bind' | 'probe' | 'get' | 'mark' | 'delete';
/** A status or failure refuses the call. `lost` carries it out and answers 504; `late` does so a second later. */
export type Fault = number | Failure | 'lost' | 'late' | undefined;

export const address = (name: string) => ({ kind: 'pod', namespace: 'default', name }) as const;
const refusal = (status: number): Failure => ({ ok: false, status, message: `injected ${status}` });

export class World {
  readonly clock = new VirtualClock();
  readonly cluster = new EmbeddedCluster(this.clock);
  readonly committer: Committer;
  fault: (verb: Verb, name: string) => Fault = () => undefined;
  readonly calls: { verb: Verb; name: string; at: number }[] = [];
  inFlightMost = 0;
  /** While true, the host goes on seeing pods as they were. */
  watchHeld = false;
  /** The node charged for each pod, by name. */
  readonly rooms = new Map<string, string>();
  spareNode: string | undefined;
  readonly reportedBound: [name: string, node: string][] = [];
  readonly reportedRefused: string[] = [];
  readonly changedGroups: [name: string, exists: boolean][] = [];
  readonly errors: string[] = [];
  readonly #seen = new Map<string, Pod>();
  #inFlight = 0;

  constructor(extenders?: Extenders) {
    const real = this.cluster.connect();
    const api: Api = {
      ...real,
      bind: (binding, options) =>
        this.#call(options?.dryRun ? 'probe' : 'bind', binding.name, () => real.bind(binding, options)),
      get: (target) => this.#call('get', target.name, () => real.get(target)),
      patch: (target, patch, options) => this.#call('mark', target.name, () => real.patch(target, patch, options)),
      remove: (target, uid) => this.#call('delete', target.name, () => real.remove(target, uid)),
    };
    const host: CommitHost = {
      pod: (uid) => {
        const known = this.#seen.get(uid);
        if (!known || this.watchHeld) return known;
        const object = this.cluster.get(address(known.name));
        return object?.metadata.uid === uid ? parsePod(object) : undefined;
      },
      roomFor: ({ name }) => this.rooms.get(name),
      isOrphaned: () => false,
      placeAgain: async ({ name }) => {
        if (this.spareNode) this.rooms.set(name, this.spareNode);
        return this.spareNode;
      },
      bound: ({ name }, node) => void this.reportedBound.push([name, node]),
      refused: ({ name }) => void this.reportedRefused.push(name),
      groupChanged: ({ name }, object) => void this.changedGroups.push([name, object !== undefined]),
    };
    const log = { ...silentLog, error: (message: string) => void this.errors.push(message) };
    this.committer = new Committer({ api, clock: this.clock, log, host, extenders });
  }

  /** Creates the pods `name-0`, `name-1` and so on, and plans them all on the node `n`. */
  plan(name: string, size: number, options: Partial<Plan> = {}): Plan {
    const placements = Array.from({ length: size }, (_, index) => {
      const member = parsePod(this.cluster.apply(pod(`${name}-${index}`)));
      this.#seen.set(member.uid, member);
      this.rooms.set(member.name, 'n');
      return { pod: member, node: 'n' };
    });
    return { placements, alreadyBound: [], recheck: [], probe: false, timeoutMs: 60_000, rollback: true, ...options };
  }

  start(plan: Plan, claims?: Claims): { outcome?: Outcome; tookMs?: number } {
    const progress: { outcome?: Outcome; tookMs?: number } = {};
    const startedAt = this.clock.now();
    void this.committer
      .commit(plan, claims)
      .then((outcome) => Object.assign(progress, { outcome, tookMs: this.clock.now() - startedAt }));
    return progress;
  }

  /** Lets an hour pass, and returns what the work came to. */
  async finish<T>(work: Promise<T>): Promise<T> {
    await this.clock.advance(3_600_000);
    return Promise.race([work, Promise.reject(new Error('the work never ended'))]);
  }

  commit(plan: Plan, claims?: Claims): Promise<Outcome> {
    return this.finish(this.committer.commit(plan, claims));
  }

  pods(): Pod[] {
    return this.cluster.objects('pod').map((object) => parsePod(object));
  }

  live(): string[] {
    return this.pods().flatMap(({ name, nodeName, terminating }) => (nodeName && !terminating ? [name] : []));
  }

  called(wanted: Verb): string[] {
    return this.calls.flatMap(({ verb, name }) => (verb === wanted ? [name] : []));
  }

  async #call<T>(verb: Verb, name: string, request: () => Promise<Reply<T>>): Promise<Reply<T>> {
    this.calls.push({ verb, name, at: this.clock.now() });
    this.inFlightMost = Math.max(this.inFlightMost, ++this.#inFlight);
    await sleep(this.clock, LATENCY_MS);
    this.#inFlight--;
    const fault = this.fault(verb, name);
    if (fault === undefined) return request();
    if (typeof fault !== 'string') return typeof fault === 'number' ? refusal(fault) : fault;
    if (fault === 'lost') await request();
    else this.clock.after(1000, () => void request());
    return refusal(504);
  }
}
