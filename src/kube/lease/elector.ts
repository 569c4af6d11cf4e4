import type { ApiObject } from '../../model/kinds.js';
import type { Clock } from '../../runtime/clock.js';
import type { Log } from '../../runtime/log.js';
import type { Api, CallOptions, Failure, Reply, Target } from '../api.js';
import { noReply } from '../failure.js';
import { Renewals } from './renewals.js';
import { until } from '../until.js';

export const CONTROL: CallOptions = { lane: 'control' };
const COMPLAINT_REPEAT_MS = 60_000;

export interface ElectionOptions {
  readonly namespace: string;
  readonly name: string;
  readonly identity: string;
  readonly leaseDurationMs: number;
  readonly renewDeadlineMs: number;
  readonly retryPeriodMs: number;
}

interface LeaseSpec {
  readonly holderIdentity?: string;
  readonly leaseDurationSeconds?: number;
  readonly acquireTime?: string;
  readonly renewTime?: string;
  readonly leaseTransitions?: number;
}

export const specOf = (lease: ApiObject | undefined): LeaseSpec => lease?.spec ?? {};
/** The API server wants exactly six fractional digits. */
export const microTime = (ms: number): string => new Date(ms).toISOString().replace('Z', '000Z');

/** Leader election on a Lease, by the rules of client-go, so that tutti and kube-scheduler can take turns. */
export class Elector {
  /** Resolves when a lease that was held can no longer be counted on. A release is not a loss. */
  readonly lost: Promise<void>;
  /** Shared with the thread that makes the renewals which this one is too busy for. */
  readonly renewals = new Renewals();
  #declareLost!: () => void;
  readonly #target: Target;
  readonly #term = new AbortController();
  #renewing: Promise<void> | undefined;
  #cancelDeadline: (() => void) | undefined;
  /** The Lease as last read or written, and when, on our clock, its spec was first seen. */
  #lease: ApiObject | undefined;
  #changedAt = 0;
  /** When the last write that succeeded was begun, which is before any rival can have seen it. */
  #renewedAt = -Infinity;
  #complainedAt = -Infinity;

  constructor(
    private readonly api: Api,
    private readonly clock: Clock,
    private readonly log: Log,
    readonly options: ElectionOptions,
  ) {
    this.#target = { kind: 'lease', namespace: options.namespace, name: options.name };
    this.lost = new Promise((resolve) => (this.#declareLost = resolve));
  }

  /** Resolves to true once this process leads, after which it renews by itself, or to false when aborted. */
  async acquire(signal: AbortSignal): Promise<boolean> {
    const { identity, retryPeriodMs } = this.options;
    this.log.info('Attempting to acquire the leader lease', { lease: this.#name, identity });
    while (!signal.aborted) {
      const attempt = this.#readAndClaim(signal);
      await until(signal, (wake) => (void attempt.then(wake), () => undefined));
      if (this.holds()) {
        this.log.info('Successfully acquired the leader lease', { lease: this.#name });
        this.#renewing = this.#renew();
        return true;
      }
      // Jitter keeps standbys apart. A lease about to expire is tried as it does.
      const jitteredMs = retryPeriodMs * (1 + Math.random() / 5);
      const remainingMs = this.#expiresAt() - this.clock.now();
      await this.#pause(remainingMs > 0 ? Math.min(jitteredMs, remainingMs) : jitteredMs, signal);
    }
    return false;
  }

  /** Reads the clock and not a flag, so it is right even when timers are running late. */
  holds(): boolean {
    // The fence asks at every write, so shared memory is read only once this thread's own renewal is too old.
    const since = this.clock.now() - this.options.renewDeadlineMs;
    return (this.#renewedAt > since || this.renewals.latest > since) && !this.#term.signal.aborted;
  }

  /** Stops renewing and, if the Lease is still ours, empties it so that a standby need not wait. */
  async release(): Promise<void> {
    const held = this.holds();
    this.#endTerm();
    if (!held) return;
    await this.#renewing;
    const vacate = (): Promise<Reply> => {
      const now = microTime(this.clock.now());
      return this.#write({ holderIdentity: '', leaseDurationSeconds: 1, acquireTime: now, renewTime: now });
    };
    let reply = await vacate();
    // A renewal whose reply never came may have landed.
    if (!reply.ok && reply.status === 409 && (await this.#read()).ok && this.#isOurs()) reply = await vacate();
    if (!reply.ok) this.log.error('Failed to release the leader lease', { lease: this.#name, err: reply.message });
  }

  get #name(): string {
    return `${this.options.namespace}/${this.options.name}`;
  }

  #isOurs(): boolean {
    return specOf(this.#lease).holderIdentity === this.options.identity;
  }

  /** The holder's clock is not trusted: its time runs from when we saw the Lease change. */
  #expiresAt(): number {
    const { holderIdentity, leaseDurationSeconds = 0 } = specOf(this.#lease);
    return holderIdentity && !this.#isOurs() ? this.#changedAt + leaseDurationSeconds * 1000 : -Infinity;
  }

  async #renew(): Promise<void> {
    const { signal } = this.#term;
    const { retryPeriodMs } = this.options;
    this.#awaitDeadline();
    for (let triedAt = this.#renewedAt; !signal.aborted;) {
      await this.#pause(triedAt + retryPeriodMs - this.clock.now(), signal);
      if (!this.holds()) return this.#lose('it was not renewed in time');
      triedAt = this.clock.now();
      if (!(await this.#claim())) await this.#readAndClaim(signal);
      if (this.#expiresAt() > this.clock.now()) this.#lose(`it is now held by ${specOf(this.#lease).holderIdentity}`);
    }
  }

  #awaitDeadline(): void {
    if (!this.holds()) return this.#lose('it was not renewed in time');
    const remainingMs = this.renewals.latest + this.options.renewDeadlineMs - this.clock.now();
    this.#cancelDeadline = this.clock.after(remainingMs, () => this.#awaitDeadline());
  }

  #lose(reason: string): void {
    if (this.#term.signal.aborted) return;
    this.#endTerm();
    this.log.error('Lost the leader lease', { lease: this.#name, reason });
    this.#declareLost();
  }

  #endTerm(): void {
    this.#term.abort();
    this.renewals.byElector = 0;
    this.#cancelDeadline?.();
  }

  async #readAndClaim(signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const reply = await this.#read();
    if (!reply.ok && reply.status !== 404) return this.#complain(reply);
    // The holder of a deleted Lease leads until it notices, so its time must still run out.
    if (signal.aborted || this.clock.now() < this.#expiresAt()) return;
    if (!reply.ok) this.#lease = undefined;
    await this.#claim();
  }

  async #claim(): Promise<boolean> {
    const begunAt = this.clock.now();
    const { acquireTime, leaseTransitions = 0 } = specOf(this.#lease);
    const takeover = this.#lease !== undefined && !this.#isOurs();
    const reply = await this.#write({
      holderIdentity: this.options.identity,
      leaseDurationSeconds: Math.ceil(this.options.leaseDurationMs / 1000),
      acquireTime: (!takeover && acquireTime) || microTime(begunAt),
      renewTime: microTime(begunAt),
      leaseTransitions: leaseTransitions + (takeover ? 1 : 0),
    });
    if (reply.ok) this.renewals.byElector = this.#renewedAt = begunAt;
    else if (reply.status !== 409) this.#complain(reply);
    return reply.ok;
  }

  #read(): Promise<Reply> {
    return this.#observe(this.api.get(this.#target, CONTROL));
  }

  #write(changes: LeaseSpec): Promise<Reply> {
    const lease = this.#lease;
    const spec = { ...specOf(lease), ...changes };
    if (lease) return this.#observe(this.api.update('lease', { ...lease, spec }, CONTROL));
    const metadata = { namespace: this.options.namespace, name: this.options.name };
    const fresh = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata, spec };
    return this.#observe(this.api.create('lease', fresh, CONTROL));
  }

  /** Gives up on a call early enough to leave time for another before the deadline. */
  async #observe(call: Promise<Reply>): Promise<Reply> {
    const reply = await new Promise<Reply>((resolve) => {
      const cancel = this.clock.after(this.options.renewDeadlineMs / 2, () => resolve(noReply('no reply in time')));
      void call.then(resolve).finally(cancel);
    });
    if (!reply.ok) return reply;
    if (JSON.stringify(reply.value.spec) !== JSON.stringify(this.#lease?.spec)) this.#changedAt = this.clock.now();
    this.#lease = reply.value;
    return reply;
  }

  #complain({ message }: Failure): void {
    if (this.clock.now() - this.#complainedAt < COMPLAINT_REPEAT_MS) return;
    this.#complainedAt = this.clock.now();
    this.log.error('Cannot read or write the leader lease; retrying', { lease: this.#name, err: message });
  }

  #pause(delayMs: number, signal: AbortSignal): Promise<void> {
    return until(signal, (wake) => this.clock.after(delayMs, wake));
  }
}
