import type { Watch, WatchSink } from '../kube/api.js';
import { resourceName, type ApiObject, type Kind } from '../model/kinds.js';
import type { Clock } from '../runtime/clock.js';
import type { Server } from './server.js';
import type { Change } from './store.js';

const PAGE_SIZE = 500;

/** A list, a page at a time, and then every change in order. The sink is only ever called from a timer. */
export class EmbeddedWatch implements Watch {
  /** Changes since the list's snapshot that the sink has yet to see. Undefined until the snapshot is taken. */
  private backlog: Change[] | undefined;
  private cancelStep: (() => void) | undefined;
  private stopped = false;

  constructor(
    readonly kind: Kind,
    private readonly sink: WatchSink,
    private readonly server: Server,
    private readonly clock: Clock,
    private readonly onStop: () => void,
  ) {
    this.relist();
  }

  push(change: Change): void {
    this.backlog?.push(change);
    if (this.backlog && !this.cancelStep) this.next(() => this.flush());
  }

  relist(): void {
    if (this.stopped) return;
    this.backlog = undefined;
    this.next(() => this.list());
  }

  stop(): void {
    this.stopped = true;
    this.backlog = undefined;
    this.cancelStep?.();
    this.onStop();
  }

  // Each step arranges the next before it calls the sink, which may relist or stop.
  private next(step: () => void): void {
    this.cancelStep?.();
    this.cancelStep = this.clock.after(0, () => {
      this.cancelStep = undefined;
      step();
    });
  }

  private list(): void {
    if (this.server.unserved.has(this.kind)) {
      return this.sink.interrupted('absent', `the API server does not serve ${resourceName(this.kind)}`);
    }
    const snapshot = this.server.list(this.kind);
    this.backlog = [];
    this.next(() => this.page(snapshot, 0));
    this.sink.listStarted();
  }

  private page(snapshot: readonly ApiObject[], start: number): void {
    if (start < snapshot.length) {
      this.next(() => this.page(snapshot, start + PAGE_SIZE));
      return this.sink.listed(snapshot.slice(start, start + PAGE_SIZE));
    }
    if (this.backlog?.length) this.next(() => this.flush());
    this.sink.listFinished();
  }

  private flush(): void {
    const changes = this.backlog ?? [];
    const later: Change[] = (this.backlog = []);
    for (const { before, after } of changes) {
      if (this.backlog !== later) return;
      if (after) this.sink.changed(after);
      else this.sink.deleted(before!);
    }
  }
}
