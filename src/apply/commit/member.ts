import type { Failure } from '../../kube/api.js';
import type { Bind } from '../../model/plan.js';
import { encodeEvictAfter } from '../../model/time.js';
import type { CommitRecord, Pod } from '../../model/types.js';
import { isOutdated, isThrottled, isTimeout, isTransient, podName, readPod } from './calls.js';
import type { Context } from './context.js';
import { bindFailureMessage } from './preflight.js';
import { bindingOf } from './ring.js';

/** How long a bind that timed out is given to land, before a read that shows no node is believed. */
const LATE_BIND_MS = 3000;
/** A fault is shown on the pod from this attempt on, because most clear before anyone could read about them. */
const FAULTS_BEFORE_SHOWN = 3;

/** Why an attempt left its member unbound. */
export interface BindFailure {
  /** `delay` is throttling or an outage of the whole API server, and does not count against the unit. */
  readonly type: 'delay' | 'fault' | 'refusal';
  readonly message: string;
  readonly retryAfterMs: number;
  /** Time spent waiting for a reply that never came. */
  readonly hungMs: number;
}

/** One pod of a commit, and what is known about its bind. */
export class Member {
  state: 'unbound' | 'bound' | 'gone' = 'unbound';
  /** Stays set for a bound pod that is terminating, because it may still be using its devices. */
  wasBound = false;
  /** Set while a bind's outcome is unknown: the time after which a read that shows no node is conclusive. */
  doubtUntil: number | undefined;
  /** Whether the last definite answer to a bind was a refusal. */
  refused = false;
  #faults = 0;
  #shown: string | undefined;

  constructor(
    private readonly context: Context,
    private readonly planned: Bind,
    readonly record: CommitRecord | undefined,
  ) {}

  get pod(): Pod {
    return this.planned.pod;
  }

  /** Updates `state` from the watch. True if the member still has to be bound. */
  stillUnbound(): boolean {
    if (this.state !== 'unbound') return false;
    const pod = this.context.host.pod(this.pod.uid);
    this.#learn(pod?.nodeName, !pod || pod.terminating);
    return this.state === 'unbound';
  }

  async bind(node: string): Promise<BindFailure | undefined> {
    const { api, clock, extenders, agents } = this.context;
    const sentAt = clock.now();
    const forAgent = agents?.annotations(this.pod, node);
    const { limitMs } = this.planned;
    const annotations = limitMs ? { ...forAgent, ...encodeEvictAfter(sentAt + limitMs, this.pod.uid) } : forAgent;
    const reply = await (extenders?.bind(this.pod, node) ??
      api.bind(bindingOf(this.pod, node, this.record, annotations)));
    if (!reply.ok) return this.#examine(reply, sentAt);
    this.#learn(node, false);
    return undefined;
  }

  /** Reads the pod afresh. Resolves with the failure if the API server does not answer. */
  async read(): Promise<Failure | undefined> {
    const askedAt = this.context.clock.now();
    const seen = await readPod(this.context.api, this.pod);
    if (!seen.ok) return seen;
    this.#learn(seen.node, seen.gone || seen.terminating);
    if (this.doubtUntil !== undefined && askedAt >= this.doubtUntil) this.doubtUntil = undefined;
    return undefined;
  }

  /** A lock that cannot be taken counts against the unit only while the API server otherwise works. */
  async lockFailure(failure: Failure): Promise<BindFailure> {
    const isDelay = isThrottled(failure) || (isTransient(failure) && (await this.read()));
    const message = `locking the node for pod ${podName(this.pod)} failed: ${failure.message}`;
    return { type: isDelay ? 'delay' : 'fault', message, retryAfterMs: failure.retryAfterMs ?? 0, hungMs: 0 };
  }

  async #examine(failure: Failure, sentAt: number): Promise<BindFailure | undefined> {
    const { clock, host, log } = this.context;
    const message = bindFailureMessage(this.pod, failure);
    const hungMs = isTimeout(failure) ? clock.now() - sentAt : 0;
    const details = { message, hungMs, retryAfterMs: failure.retryAfterMs ?? 0 };
    log.verbose(3, 'A bind failed', { status: failure.status, cause: message });
    if (isThrottled(failure)) return { ...details, type: 'delay' };

    if (isTransient(failure) || isOutdated(failure)) {
      this.doubtUntil = Math.max(this.doubtUntil ?? 0, isTimeout(failure) ? clock.now() + LATE_BIND_MS : 0);
      const unread = await this.read();
      if (!this.stillUnbound()) return undefined;
      if (unread) return { ...details, type: 'delay', retryAfterMs: unread.retryAfterMs ?? details.retryAfterMs };
    }
    // A 409 on a pod that exists and is unbound is a write conflict, so a retry may succeed.
    this.refused = !isTransient(failure) && failure.status !== 409;
    if ((this.refused || ++this.#faults >= FAULTS_BEFORE_SHOWN) && message !== this.#shown) {
      host.refused(this.pod, (this.#shown = message));
    }
    return { ...details, type: this.refused ? 'refusal' : 'fault' };
  }

  #learn(node: string | undefined, leaving: boolean): void {
    if (this.state !== 'unbound' || (!node && !leaving)) return;
    this.state = leaving ? 'gone' : 'bound';
    this.doubtUntil = undefined;
    this.wasBound = Boolean(node);
    if (node) this.context.host.bound(this.pod, node);
  }
}
