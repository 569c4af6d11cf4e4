// The rules of Kubernetes 1.35 and later that look at the node alone.
import { expect, test } from 'vitest';
import { FILTERS } from '../../src/model/settings.js';
import { node, pod } from '../support/objects.js';
import { World } from '../support/world.js';

const restartsAll = { name: 'c', restartPolicyRules: [{ action: 'RestartAllContainers' }] };

test.each([
  { feature: 'RestartAllContainersOnContainerExits', spec: { containers: [restartsAll] } },
  { feature: 'RestartAllContainersOnContainerExits', spec: { initContainers: [restartsAll] } },
  { feature: 'UserNamespacesHostNetworkSupport', spec: { hostNetwork: true, hostUsers: false } },
  {
    feature: 'VolumeBindMountOptions',
    spec: { containers: [{ name: 'c', volumeMounts: [{ name: 'v', bindMountOptions: ['noexec'] }] }] },
  },
])('a pod waits until a node declares $feature', async ({ feature, spec }) => {
  const declaring = (...declaredFeatures) => node('n', { status: { declaredFeatures } });
  const world = await new World(declaring('Other'), pod('p', { spec }), pod('plain')).start();
  expect(world.where('plain')).toEqual(['n']);
  expect(world.why('p').message).toContain("1 node(s) didn't match Pod's required features");
  await world.add(declaring('Other', feature)).settle();
  expect(world.where('p')).toEqual(['n']);
});

test.each([
  { hostUsers: false },
  { hostNetwork: true },
  { containers: [{ name: 'c', restartPolicyRules: [{ action: 'Restart' }], volumeMounts: [{ name: 'v' }] }] },
])('%j needs no declared feature', async (spec) => {
  expect((await new World(node('n'), pod('p', { spec })).start()).where('p')).toEqual(['n']);
});

test('a profile may turn NodeDeclaredFeatures off', async () => {
  const filters = new Set(FILTERS.filter((name) => name !== 'NodeDeclaredFeatures'));
  const world = new World(node('n'), pod('p', { spec: { containers: [restartsAll] } }));
  expect((await world.start({ profiles: [{ filters }] })).where('p')).toEqual(['n']);
});

test.each([
  { taint: '950', operator: 'Gt', value: '900', want: true },
  { taint: '900', operator: 'Gt', value: '900', want: false },
  { taint: '1000', operator: 'Gt', value: '900', want: true },
  { taint: '950', operator: 'Lt', value: '900', want: false },
  { taint: '0', operator: 'Lt', value: '1', want: true },
  { taint: '0', operator: 'Gt', value: '-1', want: true },
  { taint: '0950', operator: 'Gt', value: '900', want: false },
  { taint: '950', operator: 'Gt', value: '+900', want: false },
  { taint: 'high', operator: 'Lt', value: '900', want: false },
  { taint: '9223372036854775807', operator: 'Gt', value: '9223372036854775806', want: true },
  { taint: '9223372036854775808', operator: 'Gt', value: '1', want: false },
])('a taint of $taint against $operator $value is tolerated: $want', async ({ taint, operator, value, want }) => {
  const taints = [{ key: 'sla', value: taint, effect: 'NoSchedule' }];
  const tolerations = [{ key: 'sla', operator, value }];
  const world = await new World(node('n', { spec: { taints } }), pod('p', { spec: { tolerations } })).start();
  expect(world.where('p')).toEqual(want ? ['n'] : []);
});
