import { type Command, Option } from 'commander';
import type { LookFlags } from './look.js';
import { addViewingFlags } from './viewing.js';

export interface JobsFlags extends LookFlags {
  readonly queue?: string;
  readonly output: 'text' | 'wide' | 'json';
}

const EXAMPLES = `
A job is a gang, or the lone pods of one owner. It is running, waiting, gated, or short of its minimum.

Examples:
  # Where are my jobs?
  tutti jobs -n research

  # Everything in one queue, with whole messages and every node
  tutti jobs -A --queue research -o wide

  # The gangs that have lost members, for a program
  tutti jobs -A -o json | jq '.jobs[] | select(.state == "short")'

Exits 0 whether or not jobs wait, 1 if the cluster cannot be read, and 2 for a bad command line.`;

export function addJobs(program: Command): void {
  const command = program
    .command('jobs')
    .description('list jobs, with their nodes or their place in line')
    .argument('[name]', 'only the job of this name, or of this owner')
    .option('-n, --namespace <name>', "their namespace (default: the context's)")
    .option('-A, --all-namespaces', 'those of every namespace')
    .option('--queue <name>', 'only those in this queue, or in one below it')
    .addOption(
      new Option('-o, --output <format>', 'how to print them').choices(['text', 'wide', 'json']).default('text'),
    );
  addViewingFlags(command)
    .addHelpText('after', EXAMPLES)
    .action(async (name: string | undefined, flags: JobsFlags) => {
      const { runJobs } = await import('./jobs/run.js');
      await runJobs(name, flags);
      // The watches are still open.
      process.exit(0);
    });
}
