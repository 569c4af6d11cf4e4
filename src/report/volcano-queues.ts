import type { Api, Failure } from '../kube/api.js';
import { KINDS } from '../model/kinds.js';
import { formatQuantity } from '../model/quantity.js';
import { QUEUE_GATE } from '../model/dialects/volcano.js';
import type { Pod, Resources } from '../model/types.js';
import { PendingWrite, REPORT_LANE, REPORT_STATUS } from './outbox.js';

const QUEUES = [
  { name: 'root', spec: { weight: 1, reclaimable: false } },
  { name: 'default', spec: { weight: 1, reclaimable: true, parent: 'root' } },
];

/** Volcano's webhooks refuse every job until its scheduler has made these queues. */
export class VolcanoQueues extends PendingWrite {
  constructor(private readonly api: Api) {
    super();
  }

  async send(): Promise<Failure | undefined> {
    const { kind, apiVersions } = KINDS.volcanoQueue;
    for (const { name, spec } of QUEUES) {
      const found = await this.api.get({ kind: 'volcanoQueue', name }, REPORT_LANE);
      if (found.ok) continue;
      if (found.status !== 404) return found;
      const queue = { apiVersion: apiVersions[0]!, kind, metadata: { name }, spec };
      const created = await this.api.create('volcanoQueue', queue, REPORT_LANE);
      if (!created.ok && created.status !== 409) return created;
    }
    return undefined;
  }
}

export interface AllocatedChange {
  readonly from: Resources;
  readonly to: Resources;
}

/** The `status.allocated` of one Queue, which Volcano's webhook reads before it lets a queue be deleted or get a child. */
export class Allocated extends PendingWrite {
  /** Undefined once the status needs no write. */
  change: AllocatedChange | undefined;

  constructor(
    private readonly api: Api,
    private readonly name: string,
  ) {
    super();
  }

  async send(): Promise<Failure | undefined> {
    if (!this.change) return undefined;
    const { from, to } = this.change;
    // A merge patch keeps whatever it does not set to null.
    const allocated = Object.fromEntries<string | null>([
      ...[...from.keys()].map((name) => [name, null] as const),
      ...[...to].map(([name, amount]) => [name, formatQuantity(name, amount)] as const),
    ]);
    const reply = await this.api.patch(
      { kind: 'volcanoQueue', name: this.name },
      { status: { allocated } },
      REPORT_STATUS,
    );
    return reply.ok ? undefined : reply;
  }
}

/** Removes Volcano's gate from a pod. A pod that its queue holds up is not `Unschedulable`, so the gate has no work to do. */
export class GateLift extends PendingWrite {
  constructor(
    private readonly api: Api,
    private readonly pod: Pod,
  ) {
    super();
  }

  async send(): Promise<Failure | undefined> {
    const { namespace, name, uid } = this.pod;
    const patch = { metadata: { uid }, spec: { schedulingGates: [{ name: QUEUE_GATE, $patch: 'delete' }] } };
    const reply = await this.api.patch({ kind: 'pod', namespace, name }, patch, REPORT_LANE);
    return reply.ok ? undefined : reply;
  }
}
