// The whole scheduler on the embedded cluster. Each sample has a process of its own, so that its memory is its own.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { Case } from '../measure.js';
import type { LoopSample } from './loop-sample.js';

const SCRIPT = fileURLToPath(new URL('loop-sample.ts', import.meta.url));
/** Student's t for a 95% interval on three samples. */
const T_OF_THREE = 4.303;

const mean = (values: readonly number[]): number => values.reduce((sum, value) => sum + value) / values.length;

export function loopCase(nodes: number, pods: number, samples: 1 | 3): Case {
  return {
    name: `loop/${nodes}/${pods}-pods`,
    async run() {
      const runs: LoopSample[] = [];
      while (runs.length < samples) {
        const args = [...process.execArgv, '--expose-gc', SCRIPT, `${nodes}`, `${pods}`];
        runs.push(JSON.parse((await promisify(execFile)(process.execPath, args)).stdout) as LoopSample);
      }
      const seconds = mean(runs.map((run) => run.seconds));
      const error = Math.sqrt(mean(runs.map((run) => (run.seconds - seconds) ** 2)) / (samples - 1));
      const details = {
        keptMiB: mean(runs.map(({ keptMiB }) => keptMiB)),
        peakRssMiB: Math.max(...runs.map(({ peakRssMiB }) => peakRssMiB)),
      };
      return {
        pods,
        seconds,
        samples,
        margin: samples > 1 ? (100 * T_OF_THREE * error) / seconds : undefined,
        details,
      };
    },
  };
}
