import { type Command, Option } from 'commander';
import type { Origin } from '../migrate/migration.js';
import { type AccessFlags, addAccessFlags } from './viewing.js';

export interface MigrateFlags extends AccessFlags {
  readonly from?: Origin;
  readonly volcanoNamespace: string;
  readonly output: 'yaml' | 'json';
}

const EXAMPLES = `
Examples:
  # The chart's values for the current context's cluster, with what differs as comments
  tutti migrate > values.yaml

  # The same from files, such as a GitOps repository
  tutti migrate clusters/training/

It writes nothing to the cluster. Exits 0 if nothing blocks the move, 3 if something does, 1 for bad input and 2 for a
bad command line.`;

export function addMigrate(program: Command): void {
  const command = program
    .command('migrate')
    .description("print the chart's values for a move from Volcano, KAI or Koordinator, and what would differ")
    .argument('[input...]', 'YAML or JSON files, directories of them, or - (default: the live cluster)')
    .addOption(
      new Option('--from <scheduler>', 'the one to replace (default: the one with most objects)').choices([
        'volcano',
        'kai',
        'koordinator',
      ]),
    )
    .option('--volcano-namespace <name>', "where Volcano's ConfigMap is", 'volcano-system')
    .addOption(
      new Option('-o, --output <format>', 'how to print the result').choices(['yaml', 'json']).default('yaml'),
    );
  addAccessFlags(command)
    .addHelpText('after', EXAMPLES)
    .action(async (inputs: string[], flags: MigrateFlags) => {
      const { runMigrate } = await import('./migrate/run.js');
      process.exitCode = await runMigrate(inputs, flags);
    });
}
