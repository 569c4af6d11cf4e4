// An entrant's process, and what it costs.
import { type ChildProcess, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { Entrant } from './options.js';

export interface Usage {
  readonly cpuSeconds: number;
  readonly rssMiB: number;
  readonly peakMiB: number;
}

export interface Launch {
  readonly kubeconfig: string;
  readonly kubeScheduler: string;
  readonly namespace: string;
  readonly schedulerName: string;
  readonly qps: number;
  /** The path of its log and its configuration, less the extension. */
  readonly stem: string;
}

const TUTTI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const CEILING = fileURLToPath(new URL('ceiling.ts', import.meta.url));
const TICKS_PER_SECOND = 100;
const STOP_PATIENCE_MS = 30_000;
const STOP_POLL_MS = 50;

/** Empty if the process has just gone. */
function readProc(pid: string, file: string): string {
  try {
    return fs.readFileSync(`/proc/${pid}/${file}`, 'latin1');
  } catch {
    return '';
  }
}

function commandLineOf({ name, command }: Entrant, launch: Launch, config: string): string[] {
  if (command) return ['sh', '-c', command];
  if (name === 'ceiling')
    return [process.execPath, '--import', 'tsx', CEILING, launch.kubeconfig, launch.namespace, `${launch.qps}`];
  const binary = name === 'tutti' ? [process.execPath, TUTTI] : [launch.kubeScheduler];
  return [...binary, `--config=${config}`, '--secure-port=0'];
}

export class Contender {
  /** Set once it has ended. */
  ending: string | undefined;
  readonly #child: ChildProcess;
  readonly #ended: Promise<void>;
  readonly #kill = (): void => this.#signal('SIGKILL');

  constructor(entrant: Entrant, launch: Launch) {
    const { kubeconfig, schedulerName, qps, stem } = launch;
    const config = path.resolve(`${stem}.config.json`);
    const configuration = {
      apiVersion: 'kubescheduler.config.k8s.io/v1',
      kind: 'KubeSchedulerConfiguration',
      clientConnection: { kubeconfig, qps, burst: qps },
      leaderElection: { leaderElect: false },
      profiles: [{ schedulerName }],
    };
    fs.writeFileSync(config, JSON.stringify(configuration));
    const [program, ...args] = commandLineOf(entrant, launch, config);
    const env = { ...process.env, CONFIG: config, KUBECONFIG: kubeconfig, SCHEDULER_NAME: schedulerName };
    const log = fs.openSync(`${stem}.log`, 'w');
    // A process group of its own takes in whatever a command starts.
    this.#child = spawn(program!, args, { env, detached: true, stdio: ['ignore', log, log] });
    fs.closeSync(log);
    process.once('exit', this.#kill);
    this.#ended = new Promise<string>((resolve) => {
      this.#child.once('error', ({ message }) => resolve(`could not start: ${message}`));
      this.#child.once('exit', (status, signal) => resolve(`exited with ${signal ?? status}: see ${stem}.log`));
    }).then((ending) => void (this.ending = ending));
  }

  /** Undefined without Linux's /proc, and once the processes have ended. */
  usage(): Usage | undefined {
    if (process.platform !== 'linux') return undefined;
    let [ticks, rssKiB, peakKiB] = [0, 0, 0];
    for (const pid of fs.readdirSync('/proc').filter((entry) => /^\d+$/.test(entry))) {
      // After the name come the state, the parent and the group, and from the 12th on, four times.
      const stat = readProc(pid, 'stat').split(') ').at(-1)!.split(' ');
      if (Number(stat[2]) !== this.#child.pid) continue;
      const status = readProc(pid, 'status');
      for (const time of stat.slice(11, 15)) ticks += Number(time);
      rssKiB += Number(/VmRSS:\s*(\d+)/.exec(status)?.[1] ?? 0);
      peakKiB += Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? 0);
    }
    if (rssKiB === 0) return undefined;
    return { cpuSeconds: ticks / TICKS_PER_SECOND, rssMiB: rssKiB / 1024, peakMiB: Math.max(rssKiB, peakKiB) / 1024 };
  }

  async stop(): Promise<void> {
    this.#signal('SIGTERM');
    const timer = setTimeout(this.#kill, STOP_PATIENCE_MS);
    await this.#ended;
    // A command's shell dies at once, while what it started may still be finishing its binds or releasing a lease.
    while (this.usage()) await sleep(STOP_POLL_MS);
    clearTimeout(timer);
    this.#kill();
    process.off('exit', this.#kill);
  }

  #signal(signal: NodeJS.Signals): void {
    try {
      if (this.#child.pid) process.kill(-this.#child.pid, signal);
    } catch (error) {
      if (!['ESRCH', 'EPERM'].includes((error as NodeJS.ErrnoException).code!)) throw error;
    }
  }
}
