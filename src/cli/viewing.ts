// What the commands that look at a live cluster have in common.
import type { Command } from 'commander';
import { emulatedVersion } from './flag-values.js';

export interface AccessFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
}

export interface ViewingFlags extends AccessFlags {
  readonly config?: string;
  readonly emulatedVersion?: number;
}

export function addAccessFlags(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'credentials (default: $KUBECONFIG, or else ~/.kube/config)')
    .option('--context <name>', "the kubeconfig's context (default: its current one)");
}

export function addViewingFlags(command: Command): Command {
  return addAccessFlags(command)
    .option('--emulated-version <version>', "the kube-scheduler to match (default: the API server's)", emulatedVersion)
    .option('--config <file>', "the scheduler's configuration (default: a profile for each schedulerName that waits)");
}
