import { type Command, Option } from 'commander';
import { readSubject } from './subject.js';
import { addViewingFlags, type ViewingFlags } from './viewing.js';

export interface ExplainFlags extends ViewingFlags {
  readonly namespace?: string;
  readonly output: 'text' | 'json';
}

const EXAMPLES = `
Examples:
  # Why is this pod not running?
  tutti explain pod/trainer-0 -n research

  # The same for a whole job, as a kubectl plugin
  kubectl tutti explain pytorchjob/trainer -n research

  # What would let it start, for a program
  tutti explain gang/trainer -o json | jq .remedy

Exits 0 whether or not it waits, 1 if it or the cluster cannot be found, and 2 for a bad command line.`;

export function addExplain(program: Command): void {
  const command = program
    .command('explain')
    .description('say why a job or a pod is not running, and what would let it start')
    .usage('KIND/NAME [options]')
    .argument('<subject>', "job/, pod/, gang/, queue/ or an owner's kind, such as vcjob/ or pytorchjob/, and a name")
    .argument('[name]', 'the name, if it is given apart from the kind')
    .option('-n, --namespace <name>', "its namespace (default: the context's)")
    .addOption(
      new Option('-o, --output <format>', 'how to print the answer').choices(['text', 'json']).default('text'),
    );
  addViewingFlags(command)
    .addHelpText('after', EXAMPLES)
    .action(async (first: string, second: string | undefined, flags: ExplainFlags) => {
      const subject = readSubject(second === undefined ? first : `${first}/${second}`);
      if (subject.kind === 'queue') await (await import('./queues/run.js')).runQueues(subject.name, flags);
      else await (await import('./explain/run.js')).runExplain(subject, flags);
      // The watches are still open.
      process.exit(0);
    });
}
