import type { Cache } from '../../cache/cache.js';
import type { Plugin } from './plugin.js';
import { CODE } from './codes.js';

export const portsPlugin = ({ engine, hostPorts }: Cache): Plugin => ({
  preFilter({ shape: { ports } }, { filters }) {
    if (ports.length === 0 || !filters.has('NodePorts')) return undefined;
    return {
      exclude(codes) {
        for (const taken of ports.flatMap((port) => hostPorts.clashing(port)))
          engine.kernels.exclude(codes, taken.at, taken.length, CODE.ports);
      },
    };
  },
});
