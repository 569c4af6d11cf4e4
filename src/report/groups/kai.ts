// KAI's PodGroup. `resourcesStatus` and `conditions` belong to KAI's own controller.
import { hasEnded, isWhole, type Condition, type StatusDialect } from './dialect.js';

const TYPE = 'UnschedulableOnNodePool';

export const kaiStatus: StatusDialect = {
  hasSubresource: true,
  conditions: { field: 'schedulingConditions', types: [TYPE] },
  summarize(group, progress) {
    const { members, bound, running, succeeded, failed, started, wait } = progress;
    const whole = started || isWhole(group, progress);
    const conditions: Condition[] = [];
    // As in KAI, a group with a pod on a node is not called unschedulable.
    if (wait && bound === 0) {
      const { message, cause } = wait;
      const extra = { nodePool: 'default' };
      conditions.push({ type: TYPE, status: 'True', reason: 'Unschedulable', message, cause, extra });
    }
    return {
      phase: whole && bound > 0 ? 'Running' : whole && hasEnded(progress) ? 'Completed' : 'Pending',
      counts: { running, succeeded, failed, pending: Math.max(0, members - running - succeeded - failed) },
      conditions,
    };
  },
};
