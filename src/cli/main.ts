#!/usr/bin/env node
// Each command's file imports its heavy modules only when the command runs.
import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { causeOf, UsageError } from './errors.js';
import { fromGoStyle } from './flag-values.js';
import { addSchedule } from './schedule.js';
import { addSimulate } from './simulate.js';

const manifest = new URL('../../package.json', import.meta.url);
const { version } = JSON.parse(readFileSync(manifest, 'utf8')) as { version: string };

const program = new Command('tutti')
  .version(`tutti ${version}`, '--version', 'print the version')
  .enablePositionalOptions()
  .exitOverride()
  .configureOutput({ outputError() {} });

addSchedule(program);
addSimulate(program);

try {
  await program.parseAsync(process.argv.slice(2).map(fromGoStyle), { from: 'user' });
} catch (error) {
  const fromParser = error instanceof CommanderError;
  // Commander throws after --help and --version too.
  if (!fromParser || error.exitCode !== 0) {
    process.stderr.write(`tutti: ${causeOf(error).replace(/^error: /, '')}\n`);
    process.exit(fromParser || error instanceof UsageError ? 2 : 1);
  }
}
