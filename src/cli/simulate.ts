import { Option, type Command } from 'commander';
import { ADDED_NODES_MAX } from '../sim/input/added-nodes.js';
import { emulatedVersion, wholeNumber } from './flag-values.js';

export interface SimulateFlags {
  readonly config?: string;
  readonly emulatedVersion?: number;
  readonly addNodes?: number;
  readonly like?: string;
  readonly html?: string;
  readonly output: 'text' | 'json';
}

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
  program
    .command('simulate')
    .description('run the scheduler on manifests or a cluster dump, in memory, and print what it would do')
    .argument('<input...>', 'YAML or JSON files, directories of them, or - for standard input')
    .option('--config <file>', 'a KubeSchedulerConfiguration (default: a profile for each schedulerName in the input)')
    .option(
      '--emulated-version <version>',
      'the kube-scheduler to match, such as 1.35 (default: the newest)',
      emulatedVersion,
    )
    .option('--add-nodes <count>', 'add this many copies of a node first', wholeNumber(ADDED_NODES_MAX))
    .option('--like <node>', 'the node that --add-nodes copies, if the input has more than one')
    .option('--html <file>', 'also write the result as a web page that stands alone')
    .addOption(new Option('-o, --output <format>', 'how to print the result').choices(['text', 'json']).default('text'))
    .addHelpText('after', EXAMPLES)
    .action(async (inputs: string[], flags: SimulateFlags) => {
      const { runSimulate } = await import('./simulate/run.js');
      await runSimulate(inputs, flags);
    });
}
