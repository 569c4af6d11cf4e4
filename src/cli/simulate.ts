import type { Command } from 'commander';
import { addOfflineFlags, type OfflineFlags } from './offline.js';

export type SimulateFlags = OfflineFlags;

const EXAMPLES = `
Examples:
  # What would tutti do with this cluster?
  kubectl get nodes,pods,podgroups -A -o yaml > cluster.yaml
  tutti simulate cluster.yaml

  # Would this Job start, under this configuration?
  tutti simulate cluster.yaml job.yaml --config scheduler.yaml

  # Would four more nodes be enough?
  tutti simulate cluster.yaml job.yaml --add-nodes 4 --like gpu-1

  # The nodes as a heat map
  tutti simulate cluster.yaml --html cluster.html

  # The waiting pods, for a program
  helm template ./chart | tutti simulate cluster.yaml - -o json | jq .waits

Exits 0 whether or not pods wait, 1 for bad input and 2 for a bad command line.`;

export function addSimulate(program: Command): void {
  const command = program
    .command('simulate')
    .description('run the scheduler on manifests or a cluster dump, in memory, and print what it would do')
    .argument('<input...>', 'YAML or JSON files, directories of them, or - for standard input');
  addOfflineFlags(command)
    .addHelpText('after', EXAMPLES)
    .action(async (inputs: string[], flags: SimulateFlags) => {
      const { runSimulate } = await import('./simulate/run.js');
      await runSimulate(inputs, flags);
    });
}
