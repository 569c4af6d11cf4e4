import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { expect, test } from 'vitest';

const tutti = (...args) => spawnSync(process.execPath, ['dist/cli/main.js', ...args], { encoding: 'utf8' });

test.each([
  ['--help', /Examples:/],
  ['help', /Examples:/],
  ['--version', /^tutti \d+\.\d+\.\d+\n$/],
  ['--version=raw', /^tutti \d/],
])('%s prints and exits 0', (flag, want) => {
  expect(tutti(flag)).toMatchObject({ status: 0, stdout: expect.stringMatching(want), stderr: '' });
});

test.each([
  ['--confg=x', 2, "unknown option '--confg=x'"],
  ['--workers=many', 2, 'whole number'],
  ['--config', 2, 'argument missing'],
  ['simulat', 2, 'unknown command "simulat"'],
  ['--config=no-such.yaml', 1, 'no-such.yaml: ENOENT'],
  ['--config=package.json', 1, 'package.json: kind: must be KubeSchedulerConfiguration'],
  ['--kubeconfig=no-such.kubeconfig', 1, 'no-such.kubeconfig'],
])('%s exits %i with one line', (flag, wantStatus, wantCause) => {
  const { status, stderr } = tutti(flag);
  expect(stderr).toMatch(/^tutti: [^\n]+\n$/);
  expect(stderr).toContain(wantCause);
  expect(status).toBe(wantStatus);
});

test.each([
  ['--config no-such.yaml simulate examples/demo', 1, 'no-such.yaml'],
  ['--dry-run=true simulate examples/demo', 2, 'simulate does not take --dry-run'],
])('a flag before the command is not dropped: %s', (line, wantStatus, wantCause) => {
  expect(tutti(...line.split(' '))).toMatchObject({ status: wantStatus, stderr: expect.stringContaining(wantCause) });
});

test.each(['--help', 'simulate examples/demo -o=json'])('%s into a closed pipe exits 0', async (line) => {
  const child = spawn(process.execPath, ['dist/cli/main.js', ...line.split(' ')]);
  child.stdout.destroy();
  child.stderr.destroy();
  expect(await once(child, 'exit')).toEqual([0, null]);
});
