import type { Command } from 'commander';
import { addOfflineFlags, type OfflineFlags } from './offline.js';

const EXAMPLES = `
The trace has the columns job, submit_s, duration_s and gpus, and optionally queue, priority and limit_s.

Examples:
  # How long would last month's jobs have waited?
  kubectl get nodes -o yaml > nodes.yaml
  tutti replay jobs.csv nodes.yaml

  # The same with 32 more nodes, or under another policy
  tutti replay jobs.csv nodes.yaml --add-nodes 32 --like gpu-1
  tutti replay jobs.csv nodes.yaml --config shortest.yaml --html month.html

Exits 0 whether or not every job starts, 1 for bad input and 2 for a bad command line.`;

export function addReplay(program: Command): void {
  const command = program
    .command('replay')
    .description('run a trace of jobs through the scheduler, in memory, and print how long they wait')
    .argument('<jobs>', 'a CSV file, such as `tutti record` writes, or - for standard input')
    .argument('<cluster...>', 'nodes and queues: YAML or JSON files, or directories of them');
  addOfflineFlags(command)
    .addHelpText('after', EXAMPLES)
    .action(async (trace: string, inputs: string[], flags: OfflineFlags) => {
      const { runReplay } = await import('./replay/run.js');
      await runReplay(trace, inputs, flags);
    });
}
