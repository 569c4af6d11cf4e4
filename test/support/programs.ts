// Programs that some tests need. Without one its tests skip with a warning, and in CI they fail.
import { execFileSync, spawnSync } from 'node:child_process';
import os from 'node:os';
import path from 'node:path';
import yaml from 'js-yaml';

const runs = (program, ...args) => spawnSync(program, args, { stdio: 'ignore' }).status === 0;

function missing(advice) {
  if (process.env.CI) throw new Error(advice);
  console.warn(`\n!!! SKIPPING SOME TESTS !!!\n${advice}\n`);
}

export function findHelm() {
  if (runs('helm', 'version')) return 'helm';
  const prefix = path.join(os.homedir(), '.cache', 'kubernetes-helm');
  const helm = path.join(prefix, 'bin', 'helm');
  if (
    runs(helm, 'version') ||
    runs('micromamba', 'create', '-qy', '-p', prefix, '-c', 'conda-forge', 'kubernetes-helm')
  )
    return helm;
  return missing('helm was not found: add it to PATH or install micromamba');
}

export const findPromtool = () =>
  runs('promtool', '--version') ? 'promtool' : missing('promtool was not found on PATH');

export function renderChart(helm, ...flags) {
  const args = ['template', 'tutti', 'deploy/tutti', '-n', 'tutti-system', ...flags];
  return yaml.loadAll(execFileSync(helm, args, { encoding: 'utf8' })).filter(Boolean);
}
