// The default command, which stands where kube-scheduler stood.
import type { Command } from 'commander';
import { causeOf, UsageError } from './errors.js';
import { addFlags, type Flags, flagsWithoutEffect } from './flags.js';
import { createLog } from './log.js';
import { nearest } from './nearest.js';

const EXAMPLES = `
kube-scheduler's other flags are accepted and logged as having no effect,
except --write-config-to and --tls-sni-cert-key.

Examples:
  tutti --config=scheduler.yaml                 schedule, as kube-scheduler would
  tutti --kubeconfig ~/.kube/config --dry-run --scheduler-name volcano
                                                shadow a cluster's scheduler, writing nothing
  tutti simulate --help                         see what another command does

Exit codes: 0 done, 1 failed, 2 bad command line.`;

/** The first signal asks for an orderly end. Once the handlers have gone, a second one ends the process. */
function shutdownSignal(): AbortSignal {
  const controller = new AbortController();
  const signals = ['SIGTERM', 'SIGINT'] as const;
  const abort = (): void => {
    for (const signal of signals) process.off(signal, abort);
    controller.abort();
  };
  for (const signal of signals) process.on(signal, abort);
  return controller.signal;
}

export function addSchedule(program: Command): void {
  addFlags(program);
  program
    .description('A gang scheduler for Kubernetes. With no command, it schedules pods in place of kube-scheduler.')
    .usage('[options] | <command> [options]')
    .argument('[stray...]')
    .addHelpText('after', EXAMPLES)
    .action(async ([stray]: string[], flags: Flags) => {
      if (stray) {
        const commands = program.commands.map((command) => command.name());
        throw new UsageError(`unknown command "${stray}"; ${nearest(stray, [...commands, 'help', '--version'])}`);
      }
      const shutdown = shutdownSignal();
      const log = createLog(flags.loggingFormat ?? 'text', flags.v ?? 0);
      process.on('uncaughtException', (error) => {
        log.error('Internal fault', { err: causeOf(error), stack: error.stack });
        process.exit(1);
      });
      for (const fields of flagsWithoutEffect(flags)) log.info('Flag has no effect', fields);
      const { run } = await import('./run.js');
      process.exit(await run(flags, log, shutdown));
    });
}
