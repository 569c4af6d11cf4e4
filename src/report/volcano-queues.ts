import type { Api, Failure } from '../kube/api.js';
import { KINDS } from '../model/kinds.js';
import { PendingWrite, REPORT_LANE } from './outbox.js';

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
