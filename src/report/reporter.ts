import type { Api } from '../kube/api.js';
import type { PodGroup } from '../model/gang.js';
import { type ApiObject, KINDS } from '../model/kinds.js';
import type { Forecast } from '../model/time.js';
import type { Node, Pod, Status } from '../model/types.js';
import type { Clock } from '../runtime/clock.js';
import type { Log } from '../runtime/log.js';
import { EventWriter, SingleEvent } from './events.js';
import { ForecastWrite } from './forecast.js';
import { GroupStatus } from './group-status.js';
import { LabelWrite } from './label.js';
import { Outbox } from './outbox.js';
import { type PodContext, PodStatus } from './pod-status.js';
import type { GroupProgress } from './progress.js';
import { Allocated, type AllocatedChange, GateLift, VolcanoQueues } from './volcano-queues.js';

export interface ReporterOptions {
  readonly api: Api;
  readonly clock: Clock;
  readonly log: Log;
  /** This machine's name, for events. */
  readonly host: string;
  /** The newest version that the watch has shown, or undefined once the pod has gone. */
  readonly pod: (uid: string) => Pod | undefined;
}

/** Writes conditions, events and group status in the background. No method waits or throws. */
export class Reporter {
  readonly #context: PodContext;
  readonly #pods = new Map<string, PodStatus>();
  readonly #groups = new Map<string, GroupStatus>();
  readonly #forecasts = new Map<string, ForecastWrite>();
  readonly #allocated = new Map<string, Allocated>();
  readonly #volcanoQueues: VolcanoQueues;

  constructor({ api, clock, log, host, pod }: ReporterOptions) {
    this.#context = { api, clock, pod, outbox: new Outbox(clock, log), events: new EventWriter(api, clock, host) };
    this.#volcanoQueues = new VolcanoQueues(api);
  }

  /** Sets the pod's `PodScheduled` condition, unless it already gives the same cause. */
  waiting(pod: Pod, wait: Status): void {
    this.#statusOf(pod).wait(pod, wait);
  }

  nominate(pod: Pod, node: string | undefined): void {
    if (node || pod.nominatedNodeName || this.#pods.has(pod.uid)) this.#statusOf(pod).nominate(pod, node);
  }

  bound(pod: Pod, node: string): void {
    this.forget(pod.uid);
    this.#announce((events, at) =>
      events.compose(pod, 'Scheduled', `Successfully assigned ${pod.namespace}/${pod.name} to ${node}`, at),
    );
  }

  preempted(victim: Pod, by: Pod, message: string): void {
    this.#announce((events, at) => events.compose(victim, 'Preempted', message, at, by));
  }

  rolledBack(pod: Pod, message: string): void {
    this.#announce((events, at) => events.compose(pod, 'GangRolledBack', message, at));
  }

  unreadCards({ name, uid }: Node, problem: string, schedulerName: string): void {
    const subject = { kind: 'Node', namespace: undefined, name, uid, schedulerName };
    this.#announce((events, at) =>
      events.compose(subject, 'UnreadableGPUCards', `Its GPUs are out of use: ${problem}`, at),
    );
  }

  label(pod: Pod, key: string, value: string): void {
    this.#context.outbox.post(new LabelWrite(this.#context.api, pod, key, value), 'condition');
  }

  /** Brings the status of one of tutti's own groups up to date. */
  group(group: PodGroup, progress: GroupProgress): void {
    let status = this.#groups.get(group.uid);
    if (!status) this.#groups.set(group.uid, (status = new GroupStatus(this.#context, group)));
    const { warning } = progress;
    if (warning && warning.message !== status.warning) {
      const { kind, apiVersions } = KINDS[group.kind];
      const subject = { ...group, apiVersion: apiVersions[0]!, kind, schedulerName: warning.schedulerName };
      this.#announce((events, at) => events.compose(subject, 'UnknownPriorityClass', warning.message, at));
    }
    status.update(group, progress);
  }

  forecast(subject: Pod | PodGroup, forecast: Forecast | undefined): void {
    const write = this.#forecasts.get(subject.uid) ?? new ForecastWrite(this.#context.api, subject);
    this.#forecasts.set(subject.uid, write);
    write.forecast = forecast;
    this.#context.outbox.post(write, 'forecast');
  }

  /** Drops all that is kept, and not yet written, for a pod or a group. */
  forget(uid: string): void {
    const write = this.#forecasts.get(uid);
    if (write && this.#forecasts.delete(uid)) this.#context.outbox.withdraw(write);
    const status = this.#pods.get(uid) ?? this.#groups.get(uid);
    if (!status) return;
    status.drop();
    if (!this.#pods.delete(uid)) this.#groups.delete(uid);
  }

  /** Creates the Queues `root` and `default` if they are missing. */
  ensureVolcanoQueues(): void {
    this.#context.outbox.post(this.#volcanoQueues, 'group');
  }

  liftQueueGate(pod: Pod): void {
    this.#context.outbox.post(new GateLift(this.#context.api, pod), 'group');
  }

  /** Given every Volcano Queue whose `status.allocated` is wrong, by name. */
  allocated(changes: ReadonlyMap<string, AllocatedChange>): void {
    const { api, outbox } = this.#context;
    for (const name of changes.keys())
      if (!this.#allocated.has(name)) this.#allocated.set(name, new Allocated(api, name));
    for (const [name, write] of this.#allocated) {
      write.change = changes.get(name);
      if (write.change) outbox.post(write, 'group');
      else this.#allocated.delete(name);
    }
  }

  /** Writes what it can within two seconds, and nothing after that. */
  stop(): Promise<void> {
    return this.#context.outbox.close();
  }

  #statusOf({ uid }: Pod): PodStatus {
    let status = this.#pods.get(uid);
    if (!status) this.#pods.set(uid, (status = new PodStatus(this.#context, uid)));
    return status;
  }

  #announce(compose: (events: EventWriter, at: number) => ApiObject): void {
    const { outbox, events, clock } = this.#context;
    const at = clock.now();
    outbox.post(new SingleEvent(events, () => compose(events, at)), 'event');
  }
}
