import { expect, test } from 'vitest';
import { followVersion } from '../../src/cli/server-version.js';
import { Discovery } from '../../src/kube/watch/discovery.js';
import { featuresOf, NEWEST_FEATURES } from '../../src/model/features.js';
import { silentLog } from '../../src/runtime/log.js';
import { VirtualClock } from '../../src/sim/clock.js';

/** A `server.info` that is a number is an HTTP status, and an undefined one is never answered. */
async function follow(info, flags = {}) {
  const clock = new VirtualClock();
  const run = { server: { info }, features: undefined, started: false, lines: [], clock };
  const call = () => {
    const { info } = run.server;
    const response = { status: typeof info === 'number' ? info : 200, body: Buffer.from(JSON.stringify(info ?? '')) };
    return info === undefined ? new Promise(() => {}) : Promise.resolve(response);
  };
  const log = { ...silentLog, info: (message, fields) => run.lines.push(`${message} ${Object.values(fields)}`) };
  const options = { connection: new Discovery({ call }, clock), clock, log, flags };
  void followVersion(options, (features) => (run.features = features)).then(() => (run.started = true));
  await clock.advance(1);
  return run;
}

test.each([
  { info: { minor: '34', gitVersion: 'v1.34.3' }, want: 34 },
  { info: { minor: '35+', gitVersion: 'v1.35.1-eks-1' }, want: 35 },
  { info: { minor: '37', emulationMinor: '36', gitVersion: 'v1.37.0' }, want: 36 },
  { info: { minor: '', gitVersion: 'v1.36.2+k3s1' }, want: 36 },
  { info: { minor: '34', gitVersion: 'v1.34.3' }, flags: { emulatedVersion: 37 }, want: 37 },
])('the server $info with the flags $flags is matched as 1.$want', async ({ info, flags, want }) => {
  expect(await follow(info, flags)).toMatchObject({ started: true, features: featuresOf(want), lines: [] });
});

test('a feature gate outranks the version', async () => {
  const featureGates = new Map([['StorageCapacityScoring', true]]);
  const { features } = await follow({ gitVersion: 'v1.34.3' }, { featureGates });
  expect(features).toEqual({ ...featuresOf(34), storageScore: true });
});

test('a server newer than any that is known gets one warning', async () => {
  const run = await follow({ gitVersion: 'v1.40.0' });
  await run.clock.advance(3_600_000);
  expect(run.lines).toEqual([expect.stringMatching(/^Warning: .* newer .* 1\.40,1\.37$/)]);
});

test('a server that does not answer delays the start by three seconds', async () => {
  const run = await follow(undefined);
  expect(run.started).toBe(false);
  await run.clock.advance(3000);
  expect(run).toMatchObject({ started: true, features: NEWEST_FEATURES });
});

test('a refusal is logged once, and a later answer or an upgrade is followed', async () => {
  const run = await follow(403);
  await run.clock.advance(60_000);
  expect(run).toMatchObject({
    started: true,
    features: NEWEST_FEATURES,
    lines: [expect.stringContaining('Cannot read')],
  });
  for (const minor of [34, 35]) {
    run.server.info = { gitVersion: `v1.${minor}.0` };
    await run.clock.advance(600_000);
    expect(run.features).toEqual(featuresOf(minor));
  }
});
