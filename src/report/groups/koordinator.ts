// Koordinator's PodGroup: that of scheduler-plugins, with `Scheduling` split in three.
import { isWhole, type StatusDialect } from './dialect.js';
import { pluginsStatus } from './plugins.js';

export const koordinatorStatus: StatusDialect = {
  hasSubresource: false,
  summarize(group, progress, previous) {
    const summary = pluginsStatus.summarize(group, progress, previous);
    const scheduled = progress.bound + progress.succeeded;
    const counts = { ...summary.counts, scheduled };
    if (summary.phase !== 'Scheduling') return { ...summary, counts };
    const phase = isWhole(group, progress) ? 'Scheduled' : scheduled > 0 ? 'Scheduling' : 'PreScheduling';
    return { ...summary, counts, phase };
  },
};
