import { type Command, Option } from 'commander';
import { addViewingFlags, type ViewingFlags } from './viewing.js';

export interface QueuesFlags extends ViewingFlags {
  readonly output: 'text' | 'wide' | 'json';
}

const EXAMPLES = `
Each queue shows its first accelerator, and any resource whose cap stops a job. -o wide shows them all.

Examples:
  # Who uses what?
  tutti queues

  # Who is using my quota?
  tutti queues research

Exits 0, 1 if the cluster or the queue cannot be read, and 2 for a bad command line.`;

export function addQueues(program: Command): void {
  const command = program
    .command('queues')
    .description("show each queue's use, share and cap, or the jobs that use one queue and borrow from it")
    .argument('[name]', 'one queue')
    .addOption(
      new Option('-o, --output <format>', 'how to print them').choices(['text', 'wide', 'json']).default('text'),
    );
  addViewingFlags(command)
    .addHelpText('after', EXAMPLES)
    .action(async (name: string | undefined, flags: QueuesFlags) => {
      const { runQueues } = await import('./queues/run.js');
      await runQueues(name, flags);
      // The watches are still open.
      process.exit(0);
    });
}
