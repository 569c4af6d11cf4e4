import { Command } from 'commander';
import { expect, test } from 'vitest';
import { CONFIG_TYPE, readConfig } from '../../src/cli/config/config.js';
import { fromGoStyle } from '../../src/cli/flag-values.js';
import { addFlags, flagsWithoutEffect } from '../../src/cli/flags.js';
import { clientOptions, leaseOptions } from '../../src/cli/options.js';
import { defaultWorkers } from '../../src/cli/workers.js';
import { silentLog } from '../../src/runtime/log.js';

function parse(line) {
  const command = new Command().exitOverride().configureOutput({ outputError() {} });
  addFlags(command);
  return command.parse(line.split(' ').filter(Boolean).map(fromGoStyle), { from: 'user' }).opts();
}
const config = (fields) => readConfig({ ...CONFIG_TYPE, ...fields }, silentLog);
const profiles = (...names) => ({ profiles: names.map((schedulerName) => ({ schedulerName })) });

test.each([
  ['-v=2', { v: 2 }],
  ['-v 2', { v: 2 }],
  ['--v 2', { v: 2 }],
  ['--leader-elect --v=1', { leaderElect: true, v: 1 }],
  ['--leader_elect=False', { leaderElect: false }],
  ['--config=a_b.yaml', { config: 'a_b.yaml' }],
  ['--leader-elect-retry-period=1.5s', { leaderElectRetryPeriod: 1500 }],
  ['--emulated-version=1.35', { emulatedVersion: 35 }],
  ['--emulated-version=kube=1.36,other=2.1', { emulatedVersion: 36 }],
  [
    '--feature-gates=A=true,kube:B=false --feature-gates=A=false',
    {
      featureGates: new Map([
        ['A', false],
        ['B', false],
      ]),
    },
  ],
  ['--tls-curve-preferences=4588,23', { tlsCurvePreferences: ['X25519MLKEM768', 'P-256'] }],
  ['--disabled-metrics=a,b --disabled-metrics c', { disabledMetrics: ['a', 'b', 'c'] }],
])('%s is read as Go reads it', (line, want) => expect(parse(line)).toEqual(want));

test.each([
  ['--secure-port=70000', 'from 0 to 65535'],
  ['--leader-elect=maybe', 'true or false'],
  ['--leader-elect-lease-duration=15', 'duration with a unit'],
  ['--emulated-version=newest', 'a Kubernetes version'],
  ['--feature-gates=A', 'Name=true'],
  ['--tls-curve-preferences=7', 'curves from 23'],
  ['--bind-address=here', 'IP address'],
  ['--write-config-to=x', '--write-config-to is not supported'],
])('%s is refused', (line, want) => expect(() => parse(line)).toThrow(want));

test('flags that do nothing are named', () => {
  const named = flagsWithoutEffect(parse('--profiling=false --v=2 --feature-gates=A=true')).map(({ flag }) => flag);
  expect(named).toEqual(['--profiling', '--feature-gates']);
  const newer = parse('--min-compatibility-version=1.35 --feature-gates=StorageCapacityScoring=true');
  expect(flagsWithoutEffect(newer).map(({ flag }) => flag)).toEqual(['--min-compatibility-version']);
});

test.each([
  ['', {}, { namespace: 'kube-system', name: 'kube-scheduler', leaseDurationMs: 15_000 }],
  ['', profiles('batch', 'default-scheduler'), { name: 'kube-scheduler' }],
  ['', profiles('batch', 'other'), { name: 'batch' }],
  ['', { ...profiles('batch'), leaderElection: { resourceName: 'ours' } }, { name: 'ours' }],
  [
    '--leader-elect --leader-elect-resource-name=flag',
    { leaderElection: { leaderElect: false, resourceName: 'file' } },
    { name: 'flag' },
  ],
])('the lease for "%s" and %j', (line, fields, want) =>
  expect(leaseOptions(parse(line), config(fields))).toMatchObject(want),
);

test.each(['--leader-elect=false', '--dry-run --leader-elect'])('%s takes no lease', (line) => {
  expect(leaseOptions(parse(line), config({}))).toBeUndefined();
});

test('a renew deadline that outlasts the lease is refused', () => {
  expect(() => leaseOptions(parse('--leader-elect-lease-duration=5s'), config({}))).toThrow(
    'greater than renewDeadline',
  );
});

test.each([
  ['--kubeconfig=flag --kube-api-qps=9', {}, { kubeconfig: 'flag', qps: 9, burst: 100 }],
  ['--config=c --kubeconfig=flag --kube-api-qps=9', { kubeconfig: 'file' }, { kubeconfig: 'file', qps: 50 }],
  ['--config=c --kubeconfig=flag', { qps: -1, burst: 5 }, { kubeconfig: 'flag', qps: 1e9, burst: 5 }],
])('the client for "%s" and %j', (line, clientConnection, want) => {
  expect(clientOptions(parse(line), config({ clientConnection }), silentLog)).toMatchObject(want);
});

test.each([
  [8, {}, 8],
  [8, { 'cpu.max': 'max 100000\n' }, 8],
  [8, { 'cpu.max': '250000 100000\n' }, 2],
  [8, { 'cpu.max': '50000 100000\n' }, 0],
  [8, { 'cpu/cpu.cfs_quota_us': '400000\n', 'cpu/cpu.cfs_period_us': '100000\n' }, 4],
  [8, { 'cpu/cpu.cfs_quota_us': '-1\n', 'cpu/cpu.cfs_period_us': '100000\n' }, 8],
  [1, {}, 0],
  [192, {}, 16],
])('%i cores under the cgroup %j get %i workers', (cores, files, want) => {
  expect(defaultWorkers(cores, (file) => files[file] ?? '')).toBe(want);
});
