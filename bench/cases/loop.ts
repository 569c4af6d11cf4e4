// The whole scheduler on the embedded cluster. Each case has a process of its own, so that its memory is its own.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { type Case, type SampleCount, timingOf } from '../measure.js';
import type { LoopSamples } from './loop-sample.js';

const SCRIPT = fileURLToPath(new URL('loop-sample.ts', import.meta.url));

export function loopCase(nodes: number, pods: number, samples: SampleCount): Case {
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
