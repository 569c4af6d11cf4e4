// Kubernetes' own PodGroup. 1.37 renamed the condition, and both names are written so that either reader finds its own.
import { conditionsIn, isWhole, storedStatus, type Condition, type StatusDialect } from './dialect.js';

const TYPES = ['PodGroupScheduled', 'PodGroupInitiallyScheduled'];

export const nativeStatus: StatusDialect = {
  hasSubresource: true,
  conditions: { field: 'conditions', types: TYPES },
  summarize(group, progress, previous) {
    const earlier = [...(previous?.conditions ?? []), ...conditionsIn(storedStatus(group), 'conditions')];
    // Once true, the condition never returns to false.
    const wasScheduled = earlier.some(({ type, status }) => status === 'True' && TYPES.includes(type as string));
    const { started, wait } = progress;
    let code: Omit<Condition, 'type'>;
    if (wasScheduled || started || isWhole(group, progress)) {
      code = { status: 'True', reason: 'Scheduled', message: 'the gang has been scheduled' };
    } else if (wait) {
      const reason = wait.reason === 'SchedulerError' ? wait.reason : 'Unschedulable';
      code = { status: 'False', reason, message: wait.message, cause: wait.cause };
    } else return { conditions: previous?.conditions ?? [] };
    const extra = { observedGeneration: group.generation };
    return { conditions: TYPES.map((type) => ({ type, ...code, extra })) };
  },
};
