// The whole scheduler on the embedded cluster. Each case has a process of its own, so that its memory is its own.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { Case, Timing } from '../measure.js';
import type { LoopSamples } from './loop-sample.js';

const SCRIPT = fileURLToPath(new URL('loop-sample.ts', import.meta.url));
/** Student's t for a 95% interval, by the number of samples. */
const STUDENT_T = { 1: undefined, 3: 4.303, 7: 2.447, 20: 2.093 };

const mean = (values: readonly number[]): number => values.reduce((sum, value) => sum + value) / values.length;

export function timingOf(times: readonly number[]): Timing {
  const [seconds, samples] = [mean(times), times.length];
  const t = STUDENT_T[samples as keyof typeof STUDENT_T];
  const error = Math.sqrt(mean(times.map((time) => (time - seconds) ** 2)) / (samples - 1));
  return { seconds, samples, margin: t && (100 * t * error) / seconds };
}

export function loopCase(nodes: number, pods: number, samples: keyof typeof STUDENT_T): Case {
  return {
    name: `loop/${nodes}/${pods}-pods`,
    async run() {
      const args = [...process.execArgv, '--expose-gc', SCRIPT, `${nodes}`, `${pods}`, `${samples}`];
      const { stdout } = await promisify(execFile)(process.execPath, args);
      const { times, ...details } = JSON.parse(stdout) as LoopSamples;
      return { pods, ...timingOf(times), details };
    },
  };
}
