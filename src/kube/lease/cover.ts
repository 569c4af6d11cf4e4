// Keeps the Lease while the main thread is busy: one huge plan or list can outlast the renewal deadline.
import { type Clock, sleep } from '../../runtime/clock.js';
import type { Api } from '../api.js';
import { CONTROL, type ElectionOptions, microTime, specOf } from './elector.js';
import type { Renewals } from './renewals.js';

/** How many retry periods pass before a renewal counts as missed. */
const LATE_PERIODS = 1.5;
/** A main thread that has renewed nothing for this long is taken for hung, and a standby should lead. */
const COVER_MAX_MS = 120_000;

/** Makes each renewal that the elector misses, for ever. It never takes a Lease that is another's or vacant. */
export async function coverRenewals(
  open: () => Promise<Api>,
  clock: Clock,
  renewals: Renewals,
  { namespace, name, identity, renewDeadlineMs, retryPeriodMs }: ElectionOptions,
): Promise<never> {
  let api: Api | undefined;
  async function renew(): Promise<void> {
    api ??= await open();
    const read = await api.get({ kind: 'lease', namespace, name }, CONTROL);
    if (!read.ok || specOf(read.value).holderIdentity !== identity) return;
    const begunAt = clock.now();
    const spec = { ...specOf(read.value), renewTime: microTime(begunAt) };
    if ((await api.update('lease', { ...read.value, spec }, CONTROL)).ok) renewals.byCover = begunAt;
  }

  const lateMs = LATE_PERIODS * retryPeriodMs;
  for (;;) {
    const now = clock.now();
    const ageMs = now - renewals.latest;
    const leads = ageMs < renewDeadlineMs && now - renewals.byElector < COVER_MAX_MS;
    if (leads && ageMs >= lateMs) await renew();
    await sleep(clock, ageMs < lateMs ? lateMs - ageMs : retryPeriodMs);
  }
}
