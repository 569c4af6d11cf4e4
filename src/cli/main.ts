#!/usr/bin/env node
// Each command's file imports its heavy modules only when the command runs.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { Command, CommanderError } from 'commander';
import { causeOf, UsageError } from './errors.js';
import { addExplain } from './explain.js';
import { fromGoStyle } from './flag-values.js';
import { addJobs } from './jobs.js';
import { addMigrate } from './migrate.js';
import { addQueues } from './queues.js';
import { addRecord } from './record.js';
import { addReplay } from './replay.js';
import { addSchedule } from './schedule.js';
import { addSimulate } from './simulate.js';
import { addUi } from './ui.js';

const manifest = new URL('../../package.json', import.meta.url);
const { version } = JSON.parse(readFileSync(manifest, 'utf8')) as { version: string };

// kubectl runs a plugin by this name. Someone who types only `kubectl tutti` wants help, not a scheduler.
const isPlugin = basename(process.argv[1]!) === 'kubectl-tutti';

// A reader such as `head` has seen enough.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', ({ code, message }: NodeJS.ErrnoException) => {
    if (code === 'EPIPE' || stream === process.stderr) return;
    process.stderr.write(`tutti: cannot write the output: ${message}\n`);
    process.exit(1);
  });
}

/** As with kubectl, a flag may come before the command. Dropping a `--kubeconfig` would read the wrong cluster. */
function handDownFlags(parent: Command, command: Command): void {
  for (const option of parent.options) {
    const key = option.attributeName();
    if (parent.getOptionValueSource(key) !== 'cli') continue;
    if (!command.options.some(({ long }) => long === option.long))
      throw new UsageError(`${command.name()} does not take ${option.long}`);
    command.setOptionValue(key, parent.getOptionValue(key));
  }
}

const program = new Command(isPlugin ? 'kubectl tutti' : 'tutti')
  .version(`tutti ${version}`, '--version', 'print the version')
  .enablePositionalOptions()
  .helpCommand(true)
  .hook('preSubcommand', handDownFlags)
  .exitOverride()
  .configureOutput({ outputError() {} });

if (!isPlugin) addSchedule(program);
addJobs(program);
addQueues(program);
addExplain(program);
addUi(program);
addSimulate(program);
addMigrate(program);
addReplay(program);
addRecord(program);

try {
  await program.parseAsync(process.argv.slice(2).map(fromGoStyle), { from: 'user' });
} catch (error) {
  const fromParser = error instanceof CommanderError;
  // Commander throws after --help and --version too.
  if (!fromParser || error.exitCode !== 0) {
    const showedHelp = fromParser && error.code === 'commander.help';
    if (!showedHelp) process.stderr.write(`tutti: ${causeOf(error).replace(/^error: /, '')}\n`);
    process.exit(fromParser || error instanceof UsageError ? 2 : 1);
  }
}
