import { Command } from 'commander';
import { causeOf } from '../src/cli/errors.js';
import { Baseline } from './baseline.js';
import type { Result } from './measure.js';
import { fail, figure, machine, MACHINE_LINE, row, wholeNumberFrom } from './output.js';
import { type Ratio, ratiosOf } from './ratios.js';
import { FULL, QUICK, Session } from './session.js';
import { casesOf, type SuiteOptions, targetsOf } from './suite.js';

interface Options extends SuiteOptions {
  readonly only?: string;
  readonly against?: string;
  readonly list?: boolean;
  readonly json?: boolean;
  readonly seed: number;
}

const HELP = `
Cases are named KIND/NODES/VARIANT. A decision is one pod given its node, with every node scored.
  kernel       one fused filter and score pass, in WebAssembly and as the same loop in JavaScript
  alike        64 lone pods of one shape
  mixed        64 lone pods of distinct shapes, inline, on workers and through the oracle
  constrained  64 lone pods with anti-affinity and zone spread
  gang         a gang of 1,000: inline only chooses its nodes; charged also takes and gives back their room, as the
               oracle does, which is timed on the first members
  topology     a gang of 40 that must share a rack; this only chooses its nodes
  claims       a gang of 1,000 with 8 GPUs a pod, claimed through DRA or requested as nvidia.com/gpu,
               planned and then charged to the ledger, which is when each claim's devices are picked
  cards        64 lone pods on nodes of 8 GPUs that are partly in use: shares of cards, and whole GPUs
  dump         tutti simulate on kubectl's output, with 30 pods of 8 KB for each node, under a heap of 768 MiB
  preemption   a gang of 256: choosing its victims on full nodes, and placing it on empty ones
  loop         the whole scheduler on the embedded cluster, with gangs of 100: lists, plans, binds and events
  change       the CPU for one change to a busy cluster, in real time: a job ends with as many gangs waiting as there
               are nodes, a node reports an image, and the others in bench/cases/change-scenes.ts
  shares       with --trace, each pod list shuffled and padded to 130% of the GPUs, on HAMi's cards: what is allocated
  trace        with --trace, each pod list as one backlog, with and without the packing score

The oracle makes a pass over the nodes for each pod, and is written to be plainly right, not fast. It is no stand-in
for kube-scheduler: npm run load compares with that.

Margins are 95% confidence intervals. The sides of the closest ratios are timed in turns, so that drift cancels.
A batch too small to repay a thread hop runs inline even with workers.
Each case's placements are checked, and a bad one makes the exit status 1. A missed target does not.`;

const CASE_WIDTHS = [-30, 12, 10, 7, 7];
const RATIO_WIDTHS = [-68, 8, 7, -8];

const percent = (margin: number | undefined): string => (margin === undefined ? '-' : `±${margin.toFixed(1)}%`);

function caseRow(name: string, { pods, seconds, margin, samples, details = {} }: Result): string {
  const notes = Object.entries(details).map(([key, value]) => `${key} ${figure(value)}`);
  const cells = [name, figure(pods / seconds), figure(1000 * seconds), percent(margin), `${samples}`];
  return row(CASE_WIDTHS, [...cells, ...notes]);
}

function ratioRow(ratio: Ratio): string {
  const target = ratio.atLeast ? `>= ${ratio.atLeast}` : `<= ${ratio.atMost}`;
  const cells = [`${ratio.figure} of ${ratio.of} to ${ratio.to}`, figure(ratio.value), percent(ratio.margin), target];
  return row(RATIO_WIDTHS, [...cells, ratio.met ? 'met' : 'MISSED']);
}

async function main(options: Options): Promise<void> {
  const session = new Session(options.quick ? QUICK : FULL, options.seed);
  const only = new RegExp(options.only ?? '');
  const cases = casesOf(session, options).filter(({ name }) => only.test(name));
  if (cases.length === 0) throw new Error(`no case matches ${only}: --list names them`);
  if (options.list) return console.log(cases.map(({ name }) => name).join('\n'));

  const show = options.json ? console.error : console.log;
  show(`${MACHINE_LINE}, seed ${options.seed}\n`);
  show(row(CASE_WIDTHS, ['case', 'decisions/s', 'ms a run', 'margin', 'samples']));
  const flags = [`--seed=${options.seed}`, ...(options.quick ? ['--quick'] : [])];
  const baseline = options.against === undefined ? undefined : new Baseline(options.against, flags);
  const results = new Map<string, Result>();
  for (const one of cases) {
    const { name } = one;
    const result = await one.run().catch((error) => fail(`${name}: ${causeOf(error)}`));
    results.set(name, result);
    show(caseRow(name, result));
    const before = await baseline?.run(one);
    if (!before) continue;
    results.set(`${name}@${options.against}`, before);
    show(caseRow(`  at ${options.against}`, before));
  }
  await session.close();

  const ratios = ratiosOf(targetsOf(session, options.against), results);
  if (ratios.length > 0)
    show(['', row(RATIO_WIDTHS, ['ratio', 'value', 'margin', 'target']), ...ratios.map(ratioRow)].join('\n'));
  if (!options.json) return;
  const rows = [...results].map(([name, result]) => ({ name, perSecond: result.pods / result.seconds, ...result }));
  console.log(JSON.stringify({ machine, seed: options.seed, cases: rows, ratios }, undefined, 2));
}

await new Command('npm run bench --')
  .description('Measures the kernels, the planner and the whole loop, from 500 to 100,000 nodes.')
  .option('--only <regex>', 'run only the cases whose names match')
  .option('--against <commit>', 'build this commit too, and run each case on it in turn')
  .option('--list', 'name the cases and exit')
  .option('--quick', 'use small sizes and few samples, to check that the cases work')
  .option('--million', 'add the whole loop with 100,000 nodes and 1,000,000 pods, which needs 4 GiB')
  .option('--trace <folder>', "add Alibaba's openb_node_list_all_node.csv and openb_pod_list_*.csv from this folder")
  .option('--workers <count>', 'threads to measure, besides 1 and 2', wholeNumberFrom(1), machine.cores)
  .option('--seed <number>', 'picks the inputs', wholeNumberFrom(0), 1)
  .option('--json', 'print JSON, and send the table to standard error (use npm run --silent)')
  .addHelpText('after', HELP)
  .action(main)
  .parseAsync()
  .catch(fail);
