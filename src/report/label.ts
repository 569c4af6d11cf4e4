import type { Api, Failure } from '../kube/api.js';
import type { Pod } from '../model/types.js';
import { PendingWrite, REPORT_LANE } from './outbox.js';

const LONGEST_VALUE = 63;

/** Sets one label on a pod, if the value can be a label's. */
export class LabelWrite extends PendingWrite {
  constructor(
    private readonly api: Api,
    private readonly pod: Pod,
    private readonly key: string,
    private readonly value: string,
  ) {
    super();
  }

  async send(): Promise<Failure | undefined> {
    if (this.value.length > LONGEST_VALUE) return undefined;
    const { namespace, name, uid } = this.pod;
    const reply = await this.api.patch(
      { kind: 'pod', namespace, name },
      { metadata: { uid, labels: { [this.key]: this.value } } },
      REPORT_LANE,
    );
    return reply.ok ? undefined : reply;
  }
}
