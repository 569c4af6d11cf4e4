import { type Kind, resourceName } from '../../model/kinds.js';
import type { Clock } from '../../runtime/clock.js';
import type { Log } from '../../runtime/log.js';
import type { Failure } from '../api.js';

const REPEAT_MS = 30_000;

/** Logs the troubles of all watches, so that one outage is one line and not one for each kind and retry. */
export class OutageLog {
  private readonly failing = new Set<Kind>();
  private readonly forbidden = new Set<Kind>();
  private readonly loggedAt = new Map<string, number>();

  constructor(
    private readonly server: string,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  failed(kind: Kind, { status, message: err }: Failure): void {
    // A watch cache that is still starting answers 429, which is routine.
    if (status === 429)
      return this.log.verbose(2, 'The API server asked for a pause', { resource: resourceName(kind), err });
    this.failing.add(kind);
    const { server } = this;
    if (status === 401) this.atMostSoOften('The API server refused the credentials; retrying', { server, err });
    else if (status === 0 || status > 501) this.atMostSoOften('Cannot reach the API server; retrying', { server, err });
    else this.atMostSoOften('Cannot list or watch a resource; retrying', { resource: resourceName(kind), status, err });
  }

  damaged(kind: Kind, err: string): void {
    this.atMostSoOften('The API server sent damaged data; listing afresh', { resource: resourceName(kind), err });
  }

  refused(kind: Kind, err: string): void {
    this.recovered(kind);
    if (this.forbidden.has(kind)) return;
    this.forbidden.add(kind);
    const resource = resourceName(kind);
    if (kind === 'pod' || kind === 'node')
      this.log.error('Not allowed to read a resource that scheduling needs; retrying', { resource, err });
    else this.log.info('Not allowed to read an optional resource; pods that depend on it will wait', { resource });
  }

  recovered(kind: Kind): void {
    if (!this.failing.delete(kind) || this.failing.size > 0) return;
    this.log.verbose(1, 'The API server is answering again', { server: this.server });
  }

  private atMostSoOften(message: string, fields: Record<string, string | number>): void {
    const now = this.clock.now();
    if (now - (this.loggedAt.get(message) ?? -Infinity) < REPEAT_MS) return;
    this.loggedAt.set(message, now);
    this.log.error(message, fields);
  }
}
