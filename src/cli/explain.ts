import { Option, type Command } from 'commander';
import type { Subject } from '../inspect/explain/explanation.js';
import { UsageError } from './errors.js';
import { addViewingFlags, type ViewingFlags } from './viewing.js';

export interface ExplainFlags extends ViewingFlags {
  readonly namespace?: string;
  readonly output: 'text' | 'json';
}

const EXAMPLES = `
Examples:
  # Why is this pod not running?
  tutti explain pod/trainer-0 -n research

  # The same for a whole gang, as a kubectl plugin
  kubectl tutti explain gang/trainer -n research

  # What would let it start, for a program
  tutti explain gang/trainer -o json | jq .remedy

Exits 0 whether or not it waits, 1 if it or the cluster cannot be found, and 2 for a bad command line.`;

/** Takes `pod/NAME` and `pod NAME`, with kubectl's spellings of the kind. */
function readSubject(words: string): Omit<Subject, 'namespace'> {
  const [, pod, name] = /^(?:(po|pods?)|gangs?|pg|podgroups?(?:\.[a-z0-9.-]+)?)\/(.+)$/is.exec(words) ?? [];
  if (!name) throw new UsageError(`expected pod/NAME or gang/NAME, not "${words}"`);
  return { kind: pod ? 'pod' : 'gang', name };
}

export function addExplain(program: Command): void {
  const command = program
    .command('explain')
    .description('say why a pod or a gang is not running, and what would let it start')
    .usage('pod/NAME | gang/NAME [options]')
    .argument('<subject>', 'pod/NAME or gang/NAME')
    .argument('[name]', 'the name, if it is given apart from the kind')
    .option('-n, --namespace <name>', "its namespace (default: the context's)")
    .addOption(
      new Option('-o, --output <format>', 'how to print the answer').choices(['text', 'json']).default('text'),
    );
  addViewingFlags(command)
    .addHelpText('after', EXAMPLES)
    .action(async (first: string, second: string | undefined, flags: ExplainFlags) => {
      const subject = readSubject(second === undefined ? first : `${first}/${second}`);
      const { runExplain } = await import('./explain/run.js');
      await runExplain(subject, flags);
      // The watches are still open.
      process.exit(0);
    });
}
