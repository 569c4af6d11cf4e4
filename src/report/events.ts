import type { Api, Failure } from '../kube/api.js';
import type { ApiObject } from '../model/kinds.js';
import type { Pod } from '../model/types.js';
import type { Clock } from '../runtime/clock.js';
import { clip, microTimestamp } from './format.js';
import { PendingWrite, REPORT_LANE } from './outbox.js';

const NOTE_BYTES_MAX = 1024;
const INSTANCE_BYTES_MAX = 128;
/** Leaves room for a suffix within the 253 characters of a name. */
const NAME_STEM_MAX = 220;
/** How many different notes of one pod are remembered, so that their repeats become a series. */
const SERIES_MAX = 4;

const REASONS = {
  Scheduled: { type: 'Normal', action: 'Binding' },
  FailedScheduling: { type: 'Warning', action: 'Scheduling' },
  Preempted: { type: 'Normal', action: 'Preempting' },
  UnknownPriorityClass: { type: 'Warning', action: 'Scheduling' },
  UnreadableGPUCards: { type: 'Warning', action: 'Scheduling' },
  GangRolledBack: { type: 'Warning', action: 'Binding' },
};
type Reason = keyof typeof REASONS;

/** What an event is about: a pod, unless it says otherwise. */
type Subject = Pick<Pod, 'name' | 'uid' | 'schedulerName'> & {
  readonly namespace: string | undefined;
  readonly apiVersion?: string;
  readonly kind?: string;
};

const reference = ({ apiVersion = 'v1', kind = 'Pod', namespace, name, uid }: Subject): object => ({
  apiVersion,
  kind,
  namespace,
  name,
  uid,
});

/** Writes `events.k8s.io/v1` events. */
export class EventWriter {
  #serial = 0;

  constructor(
    private readonly api: Api,
    private readonly clock: Clock,
    private readonly host: string,
  ) {}

  compose(subject: Subject, reason: Reason, note: string, at = this.clock.now(), related?: Pod): ApiObject {
    const stem = subject.name.slice(0, NAME_STEM_MAX).replace(/[.-]+$/, '');
    const { schedulerName } = related ?? subject;
    return {
      apiVersion: 'events.k8s.io/v1',
      kind: 'Event',
      metadata: {
        namespace: subject.namespace ?? 'default',
        name: `${stem}.${Math.floor(at).toString(16)}${(this.#serial++).toString(16).padStart(5, '0')}`,
      },
      eventTime: microTimestamp(at),
      reportingController: schedulerName,
      reportingInstance: clip(`${schedulerName}-${this.host}`, INSTANCE_BYTES_MAX),
      reason,
      ...REASONS[reason],
      note: clip(note, NOTE_BYTES_MAX),
      regarding: reference(subject),
      ...(related && { related: reference(related) }),
    };
  }

  async create(event: ApiObject): Promise<Failure | undefined> {
    const reply = await this.api.emit(event);
    // The name is taken only if an earlier try, whose reply was lost, made the event.
    return reply.ok || reply.status === 409 ? undefined : reply;
  }

  async repeat(namespace: string, name: string, count: number): Promise<Failure | undefined> {
    const series = { count, lastObservedTime: microTimestamp(this.clock.now()) };
    const reply = await this.api.patch({ kind: 'event', namespace, name }, { series }, REPORT_LANE);
    return reply.ok ? undefined : reply;
  }
}

/** An event that happens once. It is composed when it is sent, so that a long queue of them stays small. */
export class SingleEvent extends PendingWrite {
  #event: ApiObject | undefined;

  constructor(
    private readonly writer: EventWriter,
    private readonly compose: () => ApiObject,
  ) {
    super();
  }

  async send(): Promise<Failure | undefined> {
    return this.writer.create((this.#event ??= this.compose()));
  }
}

/** The `FailedScheduling` events of one pod. A repeated note adds to the series of its first event. */
export class FailureEvents extends PendingWrite {
  #series: readonly { readonly note: string; readonly name: string; count: number }[] = [];
  /** Kept for a retry, so that a lost reply does not make two events. */
  #unconfirmed: { readonly note: string; readonly event: ApiObject } | undefined;

  constructor(
    private readonly writer: EventWriter,
    private readonly latest: () => { readonly pod: Pod; readonly note: string } | undefined,
  ) {
    super();
  }

  async send(): Promise<Failure | undefined> {
    const latest = this.latest();
    if (!latest) return undefined;
    const { pod, note } = latest;
    const earlier = this.#series.find((series) => series.note === note);
    if (earlier) {
      const failure = await this.writer.repeat(pod.namespace, earlier.name, earlier.count + 1);
      if (!failure) earlier.count++;
      // Events expire, and then the series starts again.
      if (failure?.status !== 404) return failure;
    }

    if (this.#unconfirmed?.note !== note) {
      this.#unconfirmed = { note, event: this.writer.compose(pod, 'FailedScheduling', note) };
    }
    const { event } = this.#unconfirmed;
    const failure = await this.writer.create(event);
    if (failure) return failure;
    this.#unconfirmed = undefined;
    const kept = this.#series.filter((series) => series !== earlier).slice(1 - SERIES_MAX);
    this.#series = kept.concat({ note, name: event.metadata.name, count: 1 });
    return undefined;
  }
}
