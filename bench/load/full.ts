// `--mode full`: jobs end and arrive on a cluster that has no room left. Each entrant gets a control plane of its own.
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../dist/kube/connect.js';
import type { ApiObject } from '../../dist/model/kinds.js';
import { systemClock } from '../../dist/runtime/clock.js';
import { silentLog } from '../../dist/runtime/log.js';
import { startControlPlane } from '../../test/support/control-plane.js';
import { crdFor } from '../../test/support/crds.js';
import { seeded } from '../../test/support/random.js';
import { FullCluster, type Job } from '../full-cluster.js';
import { figure, row } from '../output.js';
import { times } from '../workloads.js';
import { Client, inParallel } from './client.js';
import { Contender } from './contender.js';
import type { Entrant, Options } from './options.js';
import { say } from './progress.js';
import { Witness } from './witness.js';

export interface FullOutcome {
  readonly name: string;
  readonly ended: number;
  readonly podsBound: number;
  readonly cpuMsPerEnd: number | undefined;
  /** Events, and writes to the status of pods and groups. */
  readonly reportsPerEnd: number;
  readonly peakMiB: number | undefined;
  readonly problems: readonly string[];
}

const CRD_PATIENCE_MS = 2000;
const QUIET_MS = 2000;
const QUIET_CPU_SECONDS = 0.05;
const objectsOf = ({ group, pods }: Job): ApiObject[] => [group, ...pods];

export async function runFull(options: Options, entrant: Entrant, index: number): Promise<FullOutcome> {
  say(`Starting etcd and kube-apiserver for ${entrant.name}`);
  const plane = await startControlPlane();
  const { kubeconfig } = plane;
  const client = await Client.open(kubeconfig);
  const connection = await connect({ kubeconfig, qps: 0, burst: 0 }, systemClock, silentLog);
  const full = new FullCluster(options.nodes, seeded(options.seed));
  const witness = new Witness({ id: 'default', nodes: full.fixtures.filter(({ kind }) => kind === 'Node') });
  const problems: string[] = [];
  let podsBound = 0;
  let contender: Contender | undefined;
  try {
    for (const crd of [crdFor('volcanoGroup', false), crdFor('volcanoQueue')]) await client.create(crd);
    await sleep(CRD_PATIENCE_MS);
    await inParallel(full.fixtures, (object) => client.create(object));
    const jobs = [...full.running, ...times(options.waiting, () => full.arrival())];
    say(`  creating ${jobs.length} jobs`);
    await inParallel(jobs.flatMap(objectsOf), (object) => client.create(object));
    // There is no kubelet to see an evicted pod out.
    witness.onTerminating = (object) => {
      client.remove({ ...object, apiVersion: 'v1', kind: 'Pod' }).catch((error) => problems.push(String(error)));
    };
    connection.api.watch('pod', witness);

    const stem = path.join(options.out, `${index + 1}-${entrant.name}`);
    const names = { namespace: 'default', schedulerName: 'default-scheduler' };
    contender = new Contender(entrant, {
      kubeconfig,
      kubeScheduler: plane.binary('kube-scheduler'),
      stem,
      qps: options.qps,
      ...names,
    });
    const reading = async (): Promise<{ cpu: number; reports: number }> => {
      const writes = [...(await client.writes())!].filter(([key]) => /events|^(PUT|PATCH)/.test(key));
      return { cpu: contender!.usage()?.cpuSeconds ?? NaN, reports: writes.reduce((sum, [, count]) => sum + count, 0) };
    };
    say('  waiting for it to report on the backlog');
    let before = await reading();
    for (
      let quiet = false, deadline = Date.now() + options.patience;
      !quiet && !contender.ending && Date.now() < deadline;
    ) {
      await sleep(QUIET_MS);
      const now = await reading();
      quiet =
        now.reports >= options.waiting && now.reports === before.reports && !(now.cpu - before.cpu > QUIET_CPU_SECONDS);
      before = now;
    }

    witness.onBound = (_, overfill) => {
      podsBound++;
      if (overfill) problems.push(`overfilled: ${overfill}`);
    };
    say('  ending jobs');
    const began = performance.now();
    let ended = 0;
    for (; (1000 * ended) / options.rate < options.duration && full.running.length > 0; ended++) {
      await sleep(began + (1000 * ended) / options.rate - performance.now());
      await inParallel(objectsOf(full.nextToEnd()), (object) => client.remove(object));
      await inParallel(objectsOf(full.arrival()), (object) => client.create(object));
    }
    await sleep(QUIET_MS);
    const after = await reading();
    if (contender.ending) problems.push(contender.ending);
    const cpuMsPerEnd = (1000 * (after.cpu - before.cpu)) / ended || undefined;
    const reportsPerEnd = (after.reports - before.reports) / ended;
    return {
      name: entrant.name,
      ended,
      podsBound,
      cpuMsPerEnd,
      reportsPerEnd,
      peakMiB: contender.usage()?.peakMiB,
      problems,
    };
  } finally {
    await contender?.stop();
    connection.close();
    client.close();
    await plane.stop();
  }
}

export function fullTableOf(outcomes: readonly FullOutcome[]): string {
  const widths = [-16, 10, 10, 14, 16, 9];
  const lines = outcomes.flatMap(({ name, ended, podsBound, cpuMsPerEnd, reportsPerEnd, peakMiB, problems }) => {
    const figures = [ended, podsBound, cpuMsPerEnd, reportsPerEnd, peakMiB].map((one) =>
      one === undefined ? '-' : figure(one),
    );
    return [row(widths, [name, ...figures]), ...problems.slice(0, 5).map((problem) => `  ${problem}`)];
  });
  return [
    row(widths, ['entrant', 'jobs ended', 'pods bound', 'CPU ms an end', 'reports an end', 'peak MiB']),
    ...lines,
  ].join('\n');
}
