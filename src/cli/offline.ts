// What the commands that run the scheduler on files have in common.
import { type Command, Option } from 'commander';
import { ADDED_NODES_MAX } from '../sim/input/added-nodes.js';
import { emulatedVersion, wholeNumber } from './flag-values.js';

export interface OfflineFlags {
  readonly config?: string;
  readonly emulatedVersion?: number;
  readonly addNodes?: number;
  readonly like?: string;
  readonly html?: string;
  readonly output: 'text' | 'json';
}

export function addOfflineFlags(command: Command): Command {
  return command
    .option('--config <file>', 'a KubeSchedulerConfiguration (default: a profile for each schedulerName in the input)')
    .option(
      '--emulated-version <version>',
      'the kube-scheduler to match, such as 1.35 (default: the newest)',
      emulatedVersion,
    )
    .option('--add-nodes <count>', 'add this many copies of a node first', wholeNumber(ADDED_NODES_MAX))
    .option('--like <node>', 'the node that --add-nodes copies, if the input has more than one')
    .option('--html <file>', 'also write the result as a web page that stands alone')
    .addOption(
      new Option('-o, --output <format>', 'how to print the result').choices(['text', 'json']).default('text'),
    );
}
