import type { Command } from 'commander';
import { duration } from './flag-values.js';
import { addAccessFlags, type AccessFlags } from './viewing.js';

export interface RecordFlags extends AccessFlags {
  readonly duration?: number;
}

const EXAMPLES = `
A job is a gang or a lone pod that uses GPUs. Its row is written when it ends, or else when the recording does.

Examples:
  # Record until interrupted, whichever scheduler runs the cluster
  tutti record > jobs.csv

  # Record a week, and replay it with 32 more nodes
  tutti record --duration 168h > week.csv
  tutti replay week.csv nodes.yaml --add-nodes 32 --like gpu-1

It writes nothing to the cluster. Exits 0 when it ends, 1 if it cannot read the cluster, and 2 for a bad command line.`;

export function addRecord(program: Command): void {
  const command = program
    .command('record')
    .description("watch a cluster's jobs, and print them as the CSV that replay reads")
    .option('--duration <duration>', 'stop after this long, such as 24h (default: when interrupted)', duration);
  addAccessFlags(command)
    .addHelpText('after', EXAMPLES)
    .action(async (flags: RecordFlags) => {
      const interrupted = new Promise<void>((resolve) =>
        ['SIGINT', 'SIGTERM'].forEach((signal) => process.once(signal, () => resolve())),
      );
      const { runRecord } = await import('./record/run.js');
      await runRecord(flags, interrupted);
      // The watches are still open.
      process.exit(0);
    });
}
