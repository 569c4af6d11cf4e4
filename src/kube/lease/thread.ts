import { Worker } from 'node:worker_threads';
import type { Log } from '../../runtime/log.js';
import type { ConnectOptions } from '../connect.js';
import { firstLineOf } from '../failure.js';
import type { ElectionOptions, Elector } from './elector.js';

export interface LeaseWork {
  readonly client: ConnectOptions;
  readonly election: ElectionOptions;
  readonly renewals: SharedArrayBuffer;
}

/** Reached through the package root, so that `src/` and `dist/` start the same file. */
const ENTRY = new URL('../../../dist/kube/lease/worker.js', import.meta.url);

/** Starts the thread that covers for the elector. It does not keep the process alive, and its failure is not fatal. */
export function startLeaseThread(elector: Elector, client: ConnectOptions, log: Log): Worker {
  const workerData: LeaseWork = { client, election: elector.options, renewals: elector.renewals.buffer };
  const worker = new Worker(ENTRY, { workerData, execArgv: [] });
  worker.on('error', (error) =>
    log.error('The leader lease will not be renewed during long plans', { err: firstLineOf(error) }),
  );
  worker.unref();
  return worker;
}
