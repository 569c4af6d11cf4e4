// Another commit, built beside this one, so that a case can run on both in turn.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Case, Result } from './measure.js';

const ROOT = fileURLToPath(new URL('..', import.meta.url));

export class Baseline {
  readonly #root = fs.mkdtempSync(path.join(os.tmpdir(), 'tutti-baseline-'));
  readonly #flags: readonly string[];
  readonly #names: readonly string[];

  /** `flags` are passed to that commit's own benchmark. */
  constructor(commit: string, flags: readonly string[]) {
    process.on('exit', () => fs.rmSync(this.#root, { recursive: true }));
    const archive = execFileSync('git', ['archive', commit], { cwd: ROOT, maxBuffer: Infinity });
    execFileSync('tar', ['-x'], { cwd: this.#root, input: archive });
    fs.symlinkSync(path.join(ROOT, 'node_modules'), path.join(this.#root, 'node_modules'));
    this.#node('scripts/build.js');
    this.#flags = flags;
    this.#names = this.#node('bench/main.ts', ...flags, '--list').split('\n');
  }

  /** Undefined if that commit has no such case. */
  async run({ name, runIn }: Case): Promise<Result | undefined> {
    if (runIn) return runIn(this.#root);
    if (!this.#names.includes(name)) return undefined;
    return (
      JSON.parse(this.#node('bench/main.ts', ...this.#flags, '--json', '--only', `^${name}$`)) as { cases: Result[] }
    ).cases[0];
  }

  #node(...args: string[]): string {
    return execFileSync(process.execPath, [...process.execArgv, ...args], {
      cwd: this.#root,
      encoding: 'utf8',
      stdio: 'pipe',
    });
  }
}
