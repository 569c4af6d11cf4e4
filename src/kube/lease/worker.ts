// The Lease's thread. It loads the client, and connects, only once a renewal has been missed.
import { workerData } from 'node:worker_threads';
import { systemClock } from '../../runtime/clock.js';
import { silentLog } from '../../runtime/log.js';
import type { Api } from '../api.js';
import { coverRenewals } from './cover.js';
import type { LeaseWork } from './thread.js';
import { Renewals } from './renewals.js';

const { client, election, renewals } = workerData as LeaseWork;

async function open(): Promise<Api> {
  const { connect } = await import('../connect.js');
  return (await connect(client, systemClock, silentLog)).api;
}

await coverRenewals(open, systemClock, new Renewals(renewals), election);
