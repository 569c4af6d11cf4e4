import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { findBinaries } from '../support/control-plane.js';
import { eventually, launch, liveCluster, scratchFolder } from '../support/live.js';
import { gang, node } from '../support/objects.js';

// It installs from the npm registry, so it runs in CI only.
test.skipIf(!process.env.CI || !findBinaries())(
  'the packed package works outside the checkout',
  { timeout: 300_000 },
  async () => {
    const cwd = scratchFolder();
    const run = (command, ...args) => execFileSync(command, args, { cwd, encoding: 'utf8', stdio: 'pipe' });
    const tarball = run('npm', 'pack', '--ignore-scripts', '--silent', path.resolve('.')).trim();
    fs.writeFileSync(path.join(cwd, 'package.json'), '{"type": "module"}');
    run('npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', `./${tarball}`);
    const tutti = path.join(cwd, 'node_modules/.bin/tutti');
    const demo = 'node_modules/tutti-scheduler/examples/demo';
    expect(run(tutti, 'simulate', demo)).toBe(
      run(process.execPath, path.resolve('dist/cli/main.js'), 'simulate', demo),
    );

    const objects = [node('n'), ...gang('job', 2, { dialect: 'koordinator' }).pods];
    const program = `import { simulate } from 'tutti-scheduler'; console.log((await simulate({ objects: ${JSON.stringify(objects)} })).placements.length)`;
    expect(run(process.execPath, '--input-type=module', '-e', program).trim()).toBe('2');

    const live = await liveCluster();
    await live.create(objects);
    launch(tutti, `--kubeconfig=${live.kubeconfig}`, '--secure-port=0');
    await eventually(async () => expect(await live.bound()).toEqual({ 'job-0': 'n', 'job-1': 'n' }));
  },
);
