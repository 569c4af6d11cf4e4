import type { Command } from 'commander';
import { UsageError } from './errors.js';
import { addOfflineFlags, type OfflineFlags } from './offline.js';
import { type AccessFlags, addAccessFlags } from './viewing.js';

export interface SimulateFlags extends OfflineFlags, AccessFlags {
  readonly live?: boolean;
  readonly drain?: readonly string[];
  readonly removeNodes?: readonly string[];
}

const EXAMPLES = `
Examples:
  # Would this job start on the current context's cluster, and whom would it evict?
  tutti simulate --live job.yaml

  # What would draining a rack do?
  tutti simulate --live --drain rack=r7

  # With no cluster: would four more nodes be enough, under this configuration?
  tutti simulate cluster.yaml job.yaml --add-nodes 4 --like gpu-1 --config scheduler.yaml

  # The waiting pods, for a program
  helm template ./chart | tutti simulate cluster.yaml - -o json | jq .waits

It writes nothing to any cluster. Exits 0 whether or not pods wait, 1 for bad input and 2 for a bad command line.`;

const another = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value];

export function addSimulate(program: Command): void {
  const command = program
    .command('simulate')
    .description('run the scheduler in memory, on files or on a copy of a live cluster, and print what it would do')
    .argument('[input...]', 'YAML or JSON files, directories of them, or - for standard input')
    .option('--live', 'start from the cluster of a kubeconfig, and apply the files on top')
    .option('--drain <selector>', 'drain the nodes with these labels, or of this name', another)
    .option('--remove-nodes <selector>', 'remove the nodes with these labels, or of this name', another);
  addOfflineFlags(addAccessFlags(command))
    .addHelpText('after', EXAMPLES)
    .action(async (inputs: string[], flags: SimulateFlags) => {
      if (!flags.live && (flags.kubeconfig ?? flags.context) !== undefined)
        throw new UsageError('--kubeconfig and --context need --live');
      if (!flags.live && inputs.length === 0) throw new UsageError("missing required argument 'input', or --live");
      const { runSimulate } = await import('./simulate/run.js');
      await runSimulate(inputs, flags);
    });
}
