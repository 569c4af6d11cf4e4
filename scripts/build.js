// Installs and builds whatever is missing or stale, so that any npm script works on a fresh clone.
import { execFileSync, execSync } from 'node:child_process';
import fs from 'node:fs';

const STAMP = 'dist/.built';
const modified = (path) => fs.statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const within = (folder) => [folder, ...fs.readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`)];
// Standard output is left to the script that follows, which may print JSON.
const quiet = { stdio: ['ignore', 2, 2] };
const run = (script, ...args) => execFileSync(process.execPath, [`node_modules/${script}`, ...args], quiet);

// Preparing a git package for a global install, npm links the prefix to a clone that it then deletes.
const { _PACOTE_NO_PREPARE_: fromGit, npm_config_global: isGlobal, npm_config_install_links: copies } = process.env;
if (fromGit && isGlobal === 'true' && copies !== 'true') {
  console.error('A global install from a git URL needs: npm install --global --install-links URL');
  process.exit(1);
}

// npm hands its own settings down to scripts, and a global install must still get the compilers here.
if (!fs.existsSync('node_modules/assemblyscript'))
  execSync('npm ci --global=false --dry-run=false --include=dev --ignore-scripts --no-audit --no-fund', quiet);

const inputs = ['package.json', 'tsconfig.json', 'asconfig.json', ...within('src'), ...within('assembly')];
if (inputs.some((path) => modified(path) > modified(STAMP))) {
  fs.rmSync('dist', { recursive: true, force: true });
  run('assemblyscript/bin/asc.js');
  run('typescript/bin/tsc');
  run('typescript/bin/tsc', '-p', 'src/inspect/page');
  fs.chmodSync('dist/cli/main.js', 0o755);
  fs.writeFileSync(STAMP, '');
}
