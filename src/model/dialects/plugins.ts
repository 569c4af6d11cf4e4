// The PodGroup of scheduler-plugins.
import { parseResources } from '../quantity.js';
import { type Dialect, type GroupParser, groupMember, parseCount, parseTimeoutSeconds } from './dialect.js';

export const plugins: Dialect = {
  membership(pod) {
    const name = pod.labels.get('scheduling.x-k8s.io/pod-group');
    return name ? groupMember('plugins', 'pluginsGroup', pod, name) : undefined;
  },
};

export const parsePluginsGroup: GroupParser = ({ spec }, complain) => ({
  minimum: parseCount('spec.minMember', spec.minMember ?? 0, complain),
  minResources: parseResources(spec.minResources, 'spec.minResources', complain),
  timeoutMs: parseTimeoutSeconds(spec.scheduleTimeoutSeconds),
});
