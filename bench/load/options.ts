import { Command, InvalidArgumentError, Option } from 'commander';
import os from 'node:os';
import path from 'node:path';
import { duration } from '../../dist/cli/flag-values.js';
import { type DialectName, DIALECTS } from '../../test/support/objects.js';
import { wholeNumberFrom } from '../output.js';
import { LONE_PODS, type LoneKind } from '../workloads.js';
import { assertRoom, PODS_PER_NODE } from './room.js';

export interface Entrant {
  readonly name: string;
  /** Absent for those in `BUILT_IN`. */
  readonly command?: string;
}

/** Durations are in milliseconds. */
export interface Options {
  readonly entrant: readonly Entrant[];
  readonly kubeconfig?: string;
  readonly mode: 'backlog' | 'steady' | 'latency' | 'full';
  readonly workload: LoneKind | 'gangs';
  readonly nodes: number;
  readonly pods: number;
  readonly running: number;
  readonly waiting: number;
  readonly gangSize: number;
  readonly dialect: DialectName;
  readonly rate: number;
  readonly duration: number;
  readonly lifetime: number;
  readonly qps: number;
  readonly schedulerName?: string;
  readonly timeout: number;
  readonly patience: number;
  readonly seed: number;
  readonly out: string;
  readonly json?: boolean;
}

const BUILT_IN = ['tutti', 'kube-scheduler', 'ceiling'];

const HELP = `
Modes:
  backlog  All the pods exist before the entrant starts. Their waits and pods/s include its start-up.
  steady   Pods arrive at --rate for --duration, and each is deleted --lifetime after its whole gang is bound.
  latency  One pod or gang at a time, on an idle entrant.
  full     Volcano gangs fill the nodes, in 20 queues, and --waiting more wait. Jobs end at --rate for --duration, and
           as many arrive. It has a workload of its own, and always a local control plane.

Workloads, on nodes of 32 cpus, 256Gi, 8 GPUs and ${PODS_PER_NODE} pods, in 10 zones:
  alike        one small shape
  mixed        a shape for each pod
  constrained  sets of 100, one to a node and spread over the zones
  gangs        small pods in gangs of --gang-size; a dialect with a PodGroup needs its CRD in the cluster

Entrants, which run in turn on the same nodes:
  tutti           this checkout's build
  kube-scheduler  from beside the local kube-apiserver, or PATH
  ceiling         deals a backlog round the nodes unseen: its binds a second are what the API server can take
  NAME=COMMAND    runs in sh with $CONFIG (a KubeSchedulerConfiguration), $KUBECONFIG and $SCHEDULER_NAME set

CPU and memory cover the entrant's process group, on Linux. API writes come from the API server's /metrics.

With --kubeconfig, the test's nodes are tainted and annotated for KWOK, its pods select only those nodes and have
namespaces of their own, and it deletes these objects and no others, on Ctrl-C too. Use a cluster that is for testing.

The exit status is 1 if an entrant overfills a node, leaves a gang partly bound, exits or does not finish.

Examples:
  npm run load -- --entrant tutti --entrant kube-scheduler --entrant ceiling
  npm run load -- --mode steady --workload gangs --rate 200 --duration 10m
  npm run load -- --mode latency --entrant tutti --entrant kube-scheduler
  npm run load -- --running 150000 --pods 1000
  npm run load -- --entrant 'inline=node dist/cli/main.js --config="$CONFIG" --secure-port=0 --workers=0'`;

function addEntrant(text: string, earlier: readonly Entrant[] = []): Entrant[] {
  const [, name = text, command] = /^([\w.-]+)=(.+)$/s.exec(text) ?? [];
  if (!command && !BUILT_IN.includes(name))
    throw new InvalidArgumentError(`It must be ${BUILT_IN.join(', ')} or NAME=COMMAND.`);
  return [...earlier, { name, command }];
}

const choice = (flags: string, help: string, choices: readonly string[], usual: string): Option =>
  new Option(flags, help).choices(choices).default(usual);
const time = (flags: string, help: string, usual: string): Option =>
  new Option(flags, help).argParser(duration).default(duration(usual), usual);

export function readOptions(): Options {
  const positive = wholeNumberFrom(1);
  const given = new Command('npm run load --')
    .description('Runs schedulers against a real API server, and reports their speed, cost and mistakes.')
    .option('--entrant <who>', 'a scheduler to run; repeat it to compare (default: tutti)', addEntrant)
    .option('--kubeconfig <file>', 'use this test cluster, and not a new local etcd and kube-apiserver')
    .addOption(choice('--mode <mode>', 'how pods arrive', ['backlog', 'steady', 'latency', 'full'], 'backlog'))
    .addOption(choice('--workload <kind>', 'what they ask for', [...Object.keys(LONE_PODS), 'gangs'], 'alike'))
    .option('--nodes <count>', 'nodes to create (default: 5000, or 200 in full mode)', positive)
    .option('--waiting <count>', 'gangs that wait, in full mode', positive, 2000)
    .option('--pods <count>', 'pods to schedule (default: 10000 as a backlog, 300 for latency)', positive)
    .option('--running <count>', 'pods that are bound to the nodes beforehand', wholeNumberFrom(0), 0)
    .option('--gang-size <count>', 'members of each gang', positive, 100)
    .addOption(choice('--dialect <name>', 'how gangs are declared', DIALECTS, 'koordinator'))
    .option('--rate <count>', 'pods a second in steady mode (default: 100), or jobs in full mode (3)', positive)
    .addOption(time('--duration <time>', 'how long pods arrive, in steady and full modes', '1m'))
    .addOption(time('--lifetime <time>', 'how long they stay, in steady mode', '10s'))
    .option('--qps <count>', "the entrants' clientConnection.qps and burst", positive, 5000)
    .option('--scheduler-name <name>', "the pods' schedulerName (default: one that is unique to this run)")
    .addOption(time('--timeout <time>', 'the longest that an entrant may run, beyond --duration', '15m'))
    .addOption(time('--patience <time>', 'give up on an entrant that binds nothing for this long', '2m'))
    .option('--seed <number>', 'picks the mixed shapes', wholeNumberFrom(0), 1)
    .option('--out <folder>', 'for report.json, chart.svg and logs (default: a new temporary folder)')
    .option('--json', 'print the report as JSON, not as a table (use npm run --silent)')
    .addHelpText('after', HELP)
    .parse()
    .opts<Omit<Options, 'entrant' | 'pods' | 'out' | 'nodes' | 'rate'> & Partial<Options>>();
  if (given.kubeconfig === '') throw new Error('--kubeconfig is empty');
  if (given.mode !== 'backlog' && given.entrant?.some(({ name, command }) => name === 'ceiling' && !command))
    throw new Error(`the ceiling binds only a backlog, and --mode is ${given.mode}`);
  const isFull = given.mode === 'full';
  if (isFull && given.kubeconfig)
    throw new Error('full mode makes queues and priority classes, so it takes no --kubeconfig');
  const { nodes = isFull ? 200 : 5000, rate = isFull ? 3 : 100 } = given;
  const arrivals = Math.ceil((rate * given.duration) / 1000);
  if (given.mode === 'steady' && (given.pods || arrivals <= 0))
    throw new Error('steady mode takes its number of pods from --rate and a --duration above 0, not from --pods');
  const options = {
    entrant: [{ name: 'tutti' }],
    pods: { backlog: 10_000, steady: arrivals, latency: 300, full: 0 }[given.mode],
    nodes,
    rate,
    out: path.join(os.tmpdir(), `tutti-load-${Date.now()}`),
    ...given,
  };
  if (!isFull) assertRoom(options);
  return options;
}
