import type { Command } from 'commander';
import { wholeNumber } from './flag-values.js';
import { addViewingFlags, type ViewingFlags } from './viewing.js';

export interface UiFlags extends ViewingFlags {
  readonly port: number;
}

const EXAMPLES = `
Examples:
  # Look at the current context's cluster
  tutti ui

  # A simulation of some files
  tutti ui examples/queues

  # Another cluster, on any free port
  kubectl tutti ui --context training --port 0

It serves until interrupted. Exits 0 then, 1 if it cannot start, and 2 for a bad command line.`;

export function addUi(program: Command): void {
  const command = program
    .command('ui')
    .description('serve a read-only page of the nodes, the queues and the jobs, on this machine only')
    .argument('[input...]', 'files to simulate, in place of a live cluster')
    .option('--port <port>', 'the port on 127.0.0.1; 0 takes a free one', wholeNumber(65_535), 8259);
  addViewingFlags(command)
    .addHelpText('after', EXAMPLES)
    .action(async (inputs: string[], flags: UiFlags) => {
      for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(0));
      const { runUi } = await import('./ui/run.js');
      await runUi(inputs, flags);
    });
}
