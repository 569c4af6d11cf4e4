import type { Api, Failure, Target } from '../kube/api.js';
import type { Pod, Status } from '../model/types.js';
import type { Clock } from '../runtime/clock.js';
import { FailureEvents, type EventWriter } from './events.js';
import { clip, timestamp } from './format.js';
import { PendingWrite, REPORT_LANE, REPORT_STATUS, type Outbox } from './outbox.js';

export interface PodContext {
  readonly api: Api;
  readonly clock: Clock;
  readonly outbox: Outbox;
  readonly events: EventWriter;
  /** The newest version that the watch has shown. */
  readonly pod: (uid: string) => Pod | undefined;
}

const LATE_WRITE_MS = 3000;

function sameCause(a: Status, b: Status | undefined): boolean {
  return a.reason === b?.reason && (a.cause ?? a.message) === (b.cause ?? b.message);
}

/** The `PodScheduled` condition and the nomination of one unbound pod. They share a patch, and so a precondition. */
export class PodStatus extends PendingWrite {
  #wait: Status | undefined;
  /** The condition that is known to be stored. Undefined also while a write's outcome is unknown. */
  #writtenWait: Status | undefined;
  /** '' clears the nomination. Undefined leaves it alone or, in `#writtenNominee`, means that it is unknown. */
  #nominee: string | undefined;
  #writtenNominee: string | undefined;
  /** A resourceVersion that is known to be out of date, though the watch may still show it. */
  #staleVersion: string | undefined;
  #failureEvents: FailureEvents | undefined;
  #dropped = false;

  constructor(
    private readonly context: PodContext,
    private readonly uid: string,
  ) {
    super();
  }

  wait(pod: Pod, wait: Status): void {
    const previous = this.#wait;
    if (wait === previous) return;
    this.#wait = wait;
    if (sameCause(wait, previous)) return;
    const { unscheduled } = this.context.pod(this.uid) ?? pod;
    if (!previous && unscheduled?.reason === wait.reason && unscheduled.message === clip(wait.message)) {
      this.#writtenWait = wait;
      return;
    }
    const { outbox, events } = this.context;
    this.#failureEvents ??= new FailureEvents(events, () => {
      const newest = this.#unboundPod();
      return newest && { pod: newest, note: this.#wait!.message };
    });
    outbox.post(this, 'condition');
    outbox.post(this.#failureEvents, 'event');
  }

  nominate(pod: Pod, node = ''): void {
    this.#nominee ??= this.#writtenNominee = pod.nominatedNodeName ?? '';
    if (node === this.#nominee) return;
    this.#nominee = node;
    this.context.outbox.post(this, 'nomination');
  }

  drop(): void {
    this.#dropped = true;
    this.context.outbox.withdraw(this);
    if (this.#failureEvents) this.context.outbox.withdraw(this.#failureEvents);
  }

  async send(): Promise<Failure | undefined> {
    const pod = this.#unboundPod();
    const wait = this.#wait && !sameCause(this.#wait, this.#writtenWait) ? this.#wait : undefined;
    const nominee = this.#nominee === this.#writtenNominee ? undefined : this.#nominee;
    if (!pod || (!wait && nominee === undefined)) return undefined;

    const { api } = this.context;
    const target: Target = { kind: 'pod', namespace: pod.namespace, name: pod.name };
    let { resourceVersion } = pod;
    if (resourceVersion === this.#staleVersion) {
      const reply = await api.get(target, REPORT_LANE);
      if (!reply.ok) return reply;
      const { metadata, spec } = reply.value;
      if (metadata.uid !== pod.uid || (spec as { nodeName?: string } | undefined)?.nodeName) return undefined;
      resourceVersion = metadata.resourceVersion!;
    }

    const status = {
      ...(wait && { conditions: [this.#condition(pod, wait)] }),
      ...(nominee !== undefined && { nominatedNodeName: nominee || null }),
    };
    // A bind changes the resourceVersion, so this can never mark a bound pod as unscheduled.
    const reply = await api.patch(target, { metadata: { uid: pod.uid, resourceVersion }, status }, REPORT_STATUS);
    if (reply.ok || reply.status === 409) this.#staleVersion = pod.resourceVersion;
    if (wait) this.#writtenWait = reply.ok ? wait : undefined;
    if (nominee !== undefined) this.#writtenNominee = reply.ok ? nominee : undefined;
    if (reply.ok) return undefined;
    // A write that timed out may yet land, and must not do so on top of a later one that changed nothing.
    return reply.status === 0 || reply.status === 504 ? { ...reply, retryAfterMs: LATE_WRITE_MS } : reply;
  }

  #unboundPod(): Pod | undefined {
    const pod = this.#dropped ? undefined : this.context.pod(this.uid);
    return pod?.nodeName ? undefined : pod;
  }

  #condition(pod: Pod, { reason, message }: Status): object {
    const transition = !pod.unscheduled && !this.#writtenWait;
    return {
      type: 'PodScheduled',
      status: 'False',
      reason,
      message: clip(message),
      observedGeneration: pod.generation,
      ...(transition && { lastTransitionTime: timestamp(this.context.clock.now()) }),
    };
  }
}
