// What one change costs on a busy cluster. Each case has a process of its own, which may run another commit's build.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { Case } from '../measure.js';
import type { ChangeSample } from './change-sample.js';
import { SCENES } from './change-scenes.js';

const SCRIPT = fileURLToPath(new URL('change-sample.ts', import.meta.url));
const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export function changeCases(nodes: number, seed: number): Case[] {
  return Object.keys(SCENES).map((scene) => {
    const runIn = async (root: string): ReturnType<Case['run']> => {
      const { stdout } = await promisify(execFile)(process.execPath, [
        ...process.execArgv,
        SCRIPT,
        root,
        scene,
        `${nodes}`,
        `${seed}`,
      ]);
      const { seconds, ...details } = JSON.parse(stdout) as ChangeSample;
      return { pods: 1, seconds, margin: undefined, samples: 1, details };
    };
    return { name: `change/${nodes}/${scene}`, run: () => runIn(ROOT), runIn };
  });
}
