import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { causeOf } from '../../dist/cli/errors.js';
import { connect } from '../../dist/kube/connect.js';
import type { ApiObject } from '../../dist/model/kinds.js';
import { systemClock } from '../../dist/runtime/clock.js';
import { silentLog } from '../../dist/runtime/log.js';
import { startControlPlane } from '../../test/support/control-plane.js';
import { fail, machine, MACHINE_LINE } from '../output.js';
import { chartOf } from './chart.js';
import { Client, inParallel } from './client.js';
import { Fixtures } from './fixtures.js';
import { fullTableOf, runFull } from './full.js';
import { Heat, type Venue } from './heat.js';
import { type Options, readOptions } from './options.js';
import { say, showProgress } from './progress.js';
import { type Outcome, tableOf, titleOf } from './report.js';
import { Witness } from './witness.js';

async function createAll(venue: Venue, what: string, objects: Iterable<ApiObject>, total: number): Promise<void> {
  let made = 0;
  await inParallel(objects, async (object) => {
    venue.interrupted.throwIfAborted();
    await venue.client.create(object);
    showProgress(`  creating ${what}: ${++made} of ${total}`);
  });
}

async function prepare(venue: Venue): Promise<void> {
  const { options, fixtures, client, witness, interrupted } = venue;
  say(`Creating nodes and namespaces whose names start with ${fixtures.id}`);
  for (const object of fixtures.namespace(fixtures.id)) await client.create(object);
  for (const deadline = performance.now() + options.patience; witness.outage; await sleep(100)) {
    interrupted.throwIfAborted();
    if (performance.now() > deadline) throw new Error(`cannot watch pods: ${witness.outage}`);
  }
  await createAll(venue, 'nodes', fixtures.nodes, options.nodes);
  await createAll(venue, 'running pods', fixtures.running(fixtures.id), options.running);
}

async function runEntrants(venue: Venue, kubeconfig: string, kubeScheduler: string): Promise<Outcome[]> {
  const { options, fixtures, client } = venue;
  const outcomes = [];
  for (const [index, entrant] of options.entrant.entries()) {
    say(`Running ${entrant.name}`);
    const namespace = `${fixtures.id}-${index + 1}`;
    for (const object of fixtures.namespace(namespace)) await client.create(object);
    const stem = path.join(options.out, `${index + 1}-${entrant.name}`);
    const launch = {
      kubeconfig,
      kubeScheduler,
      stem,
      namespace,
      schedulerName: fixtures.schedulerName,
      qps: options.qps,
    };
    outcomes.push(await new Heat(venue, entrant).run(launch));
    if (index === options.entrant.length - 1) break;
    say('  deleting its pods');
    await client.removeAll(namespace);
  }
  return outcomes;
}

function publish(options: Options, entrants: readonly Outcome[]): void {
  const report = JSON.stringify({ machine, options, entrants }, undefined, 2);
  fs.writeFileSync(path.join(options.out, 'report.json'), `${report}\n`);
  fs.writeFileSync(path.join(options.out, 'chart.svg'), chartOf(titleOf(options), MACHINE_LINE, entrants));
  say(`Wrote report.json and chart.svg to ${options.out}`);
  console.log(options.json ? report : `\n${titleOf(options)}\n${MACHINE_LINE}\n\n${tableOf(entrants)}`);
  if (entrants.some(({ problems }) => problems.length > 0)) process.exitCode = 1;
}

async function playFull(options: Options): Promise<void> {
  const entrants = [];
  for (const [index, entrant] of options.entrant.entries()) entrants.push(await runFull(options, entrant, index));
  const report = JSON.stringify({ machine, options, entrants }, undefined, 2);
  fs.writeFileSync(path.join(options.out, 'report.json'), `${report}\n`);
  const title = `${options.waiting} gangs wait on ${options.nodes} full nodes`;
  console.log(options.json ? report : `\n${title}\n${MACHINE_LINE}\n\n${fullTableOf(entrants)}`);
  if (entrants.some(({ problems }) => problems.length > 0)) process.exitCode = 1;
}

async function main(): Promise<void> {
  const options = readOptions();
  fs.mkdirSync(options.out, { recursive: true });
  const interruption = new AbortController();
  // A local control plane gets the Ctrl-C too, and leaves calls hanging. It and the entrant are removed on exit.
  const interrupt = (): void => (options.kubeconfig ? interruption.abort('interrupted') : fail('interrupted'));
  // npm and tsx pass a signal on, so one Ctrl-C may arrive several times. None may cut the clean-up short.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, interrupt);

  if (options.mode === 'full') return playFull(options);
  if (!options.kubeconfig) say('Starting etcd and kube-apiserver');
  const plane = options.kubeconfig ? undefined : await startControlPlane();
  const kubeconfig = plane?.kubeconfig ?? path.resolve(options.kubeconfig!);
  const client = await Client.open(kubeconfig);
  const connection = await connect({ kubeconfig, qps: 0, burst: 0 }, systemClock, silentLog);
  const fixtures = new Fixtures(options);
  const venue = { options, fixtures, client, witness: new Witness(fixtures), interrupted: interruption.signal };
  try {
    connection.api.watch('pod', venue.witness);
    await prepare(venue);
    publish(options, await runEntrants(venue, kubeconfig, plane?.binary('kube-scheduler') ?? 'kube-scheduler'));
  } finally {
    connection.close();
    say('Cleaning up');
    await (plane?.stop() ?? client.removeAll()).catch((error) => {
      say(`error: objects named ${fixtures.id}* may remain: ${causeOf(error)}`);
      process.exitCode = 1;
    });
    client.close();
  }
}

await main().catch(fail);
