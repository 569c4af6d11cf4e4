import { type Kind, KINDS, resourceName } from '../../model/kinds.js';
import type { Clock } from '../../runtime/clock.js';
import { backoffMs } from '../../util/backoff.js';
import type { Failure, Outage, Watch, WatchSink } from '../api.js';
import type { Channel } from '../transport/channel.js';
import { until } from '../until.js';
import { Collection, DAMAGED } from './collection.js';
import type { Discovery } from './discovery.js';
import type { OutageLog } from './outages.js';

const BACKOFF_FIRST_MS = 100;
const BACKOFF_MAX_MS = 5000;
/** The longest pause after a 403. It grows by steps, because permissions are often granted soon after the start. */
const FORBIDDEN_RETRY_MS = 30_000;
const FORBIDDEN_STEP_MS = 2000;
/** A watch that ends sooner counts as a failure, so that a server that ends each one at once causes no spin. */
const HEALTHY_WATCH_MS = 1000;

export interface ReflectorContext {
  readonly channel: Channel;
  readonly discovery: Discovery;
  readonly outages: OutageLog;
  readonly clock: Clock;
  readonly namespace?: string | undefined;
}

/** Keeps a sink in step with one kind: lists, watches, and decides what to do when either ends. */
export class Reflector implements Watch {
  #running = new AbortController();
  #stopped = false;
  #outage: Outage | undefined;
  /** Failures in a row, which set the length of the next pause. */
  #failures = 0;
  /** Lists in a row that were whole but led to no healthy watch. */
  #futileLists = 0;
  #refusals = 0;
  /** The last list took longer than its `continue` token lasted, so the next one has no pages. */
  #tokenExpired = false;

  constructor(
    private readonly kind: Kind,
    private readonly sink: WatchSink,
    private readonly context: ReflectorContext,
  ) {
    this.relist();
  }

  relist(): void {
    if (this.#stopped) return;
    this.#outage = undefined;
    this.#running.abort();
    const { signal } = (this.#running = new AbortController());
    // The sink is never called from within its owner's own call.
    queueMicrotask(() => void this.#run(signal));
  }

  stop(): void {
    this.#stopped = true;
    this.#running.abort();
  }

  async #run(signal: AbortSignal): Promise<void> {
    const { kind } = this;
    const { discovery, outages, clock } = this.context;
    while (!signal.aborted) {
      const listed = await this.#list(signal);
      const failure = listed instanceof Collection ? await this.#follow(listed, signal) : listed;
      if (!failure || signal.aborted) return;

      // A watch's first relist is routine and is not logged. If something is wrong, the list will fail too.
      const routine = this.#failures === 0 && (listed instanceof Collection || failure.status === 410);
      if (failure.status === 404 && !(listed instanceof Collection) && this.#mayBeAbsent()) {
        outages.recovered(kind);
        this.#interrupt('absent', `the API server does not serve ${resourceName(kind)}`);
        await until(signal, (wake) => discovery.whenServed(kind, wake));
      } else if (failure.status === 403 && !routine) {
        outages.refused(kind, failure.message);
        this.#interrupt('forbidden', failure.message);
        const longestMs = this.#mayBeAbsent() ? FORBIDDEN_RETRY_MS : BACKOFF_MAX_MS;
        await until(signal, (wake) => clock.after(Math.min(++this.#refusals * FORBIDDEN_STEP_MS, longestMs), wake));
      } else {
        if (failure.status === DAMAGED) outages.damaged(kind, failure.message);
        await this.#backOff(routine ? undefined : failure, signal);
      }
    }
  }

  /** A 404 for a core kind means a wrong address, not an empty cluster. */
  #mayBeAbsent(): boolean {
    return KINDS[this.kind].apiVersions[0] !== 'v1';
  }

  async #list(signal: AbortSignal): Promise<Collection | Failure> {
    const { kind, sink } = this;
    const { channel, discovery, clock, namespace } = this.context;
    // While a kind is absent or forbidden, the sink hears of a list only once the server answers it.
    const probing = this.#outage === 'absent' || this.#outage === 'forbidden';
    if (!probing) sink.listStarted();

    let failure: Failure | undefined;
    for (const apiVersion of KINDS[kind].apiVersions) {
      const collection = new Collection(kind, apiVersion, channel, clock, sink, signal, namespace);
      let answered = false;
      failure = await collection.list(!this.#tokenExpired, () => {
        answered = true;
        discovery.listedAs(kind, apiVersion);
        this.#outage = undefined;
        if (probing) sink.listStarted();
      });
      this.#tokenExpired = failure?.status === 410;
      if (!failure) {
        if (!signal.aborted) sink.listFinished();
        return collection;
      }
      if (failure.status === 403 && this.#mayBeAbsent()) {
        // Authorisation comes before routing, so a kind that does not exist is forbidden too.
        const served = await discovery.serves(kind, apiVersion);
        if (!served.ok && served.status !== 403) return served;
        if (served.ok && !served.value) failure = { ...failure, status: 404 };
      }
      if (failure.status !== 404 || answered) break;
    }
    return failure!;
  }

  /** Watches, resuming after each end, until a failure calls for a new list. */
  async #follow(collection: Collection, signal: AbortSignal): Promise<Failure | undefined> {
    const { outages, clock } = this.context;
    this.#failures = 0;
    while (!signal.aborted) {
      let openedAt = Infinity;
      const failure = await collection.watch(() => {
        openedAt = clock.now();
        outages.recovered(this.kind);
        if (!this.#outage) return;
        this.#outage = undefined;
        this.sink.resumed();
      });
      if (signal.aborted) break;
      if (clock.now() - openedAt >= HEALTHY_WATCH_MS) this.#failures = this.#futileLists = 0;
      if (failure && (needsList(failure) || (collection.endedInError && failure.status !== 429))) {
        this.#failures = this.#futileLists++;
        return failure;
      }
      await this.#backOff(failure, signal);
    }
    return undefined;
  }

  async #backOff(failure: Failure | undefined, signal: AbortSignal): Promise<void> {
    const { outages, clock } = this.context;
    if (failure) {
      if (failure.status !== DAMAGED) outages.failed(this.kind, failure);
      this.#interrupt('failing', failure.message);
    }
    const ceilingMs = this.#failures++ === 0 ? 0 : backoffMs(this.#failures - 1, BACKOFF_FIRST_MS, BACKOFF_MAX_MS);
    const delayMs = Math.max(ceilingMs * (0.5 + Math.random() / 2), failure?.retryAfterMs ?? 0);
    await until(signal, (wake) => clock.after(delayMs, wake));
  }

  #interrupt(outage: Outage, message: string): void {
    // Each failed list was announced to the sink and must be cancelled. Probes of an absent kind were not.
    if (outage === this.#outage && outage !== 'failing') return;
    this.#outage = outage;
    this.sink.interrupted(outage, message);
  }
}

function needsList({ status, message }: Failure): boolean {
  // After etcd is restored from a backup, the version that we hold may never come.
  const fromTheFuture = status === 504 && message.includes('Too large resource version');
  return fromTheFuture || [DAMAGED, 400, 403, 404, 410].includes(status);
}
