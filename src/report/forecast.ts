import type { Api, Failure } from '../kube/api.js';
import type { PodGroup } from '../model/gang.js';
import { EXPECTED_START, type Forecast, formatTimestamp, LATEST_START } from '../model/time.js';
import type { Pod } from '../model/types.js';
import { PendingWrite, REPORT_LANE, REPORT_STATUS } from './outbox.js';

/** Sets or removes the forecast on a pod or a PodGroup. */
export class ForecastWrite extends PendingWrite {
  /** Undefined removes it. */
  forecast: Forecast | undefined;

  constructor(
    private readonly api: Api,
    private readonly subject: Pod | PodGroup,
  ) {
    super();
  }

  async send(): Promise<Failure | undefined> {
    const { subject, forecast } = this;
    const stamp = (at: number | undefined): string | null =>
      at === undefined ? null : formatTimestamp(Math.ceil(at / 1000) * 1000);
    const annotations = {
      [EXPECTED_START]: stamp(forecast?.expectedStart),
      [LATEST_START]: stamp(forecast?.latestStart),
    };
    const { namespace, name, uid } = subject;
    const patch = { metadata: { uid, annotations } };
    // A pod's annotations can be set through its status, which kube-scheduler's own role may patch.
    const reply = await ('gang' in subject
      ? this.api.patch({ kind: subject.kind, namespace, name }, patch, REPORT_LANE)
      : this.api.patch({ kind: 'pod', namespace, name }, patch, REPORT_STATUS));
    return reply.ok ? undefined : reply;
  }
}
