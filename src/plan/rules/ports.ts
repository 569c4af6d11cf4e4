import type { Cluster } from '../../cluster/cluster.js';
import type { Rule } from './rule.js';
import { VERDICT } from './verdicts.js';

export const portsRule = ({ engine, hostPorts }: Cluster): Rule => ({
  bearingOn({ shape: { ports } }, { filters }) {
    if (ports.length === 0 || !filters.has('NodePorts')) return undefined;
    return {
      exclude(verdicts) {
        for (const taken of ports.flatMap((port) => hostPorts.clashing(port)))
          engine.kernels.exclude(verdicts, taken.at, taken.length, VERDICT.ports);
      },
    };
  },
});
