// The rendered chart on a real API server. No kubelet runs, so the test starts the binary as the Deployment would.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import yaml from 'js-yaml';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { KINDS } from '../../src/model/kinds.js';
import { findBinaries, startControlPlane } from '../support/control-plane.js';
import { collectionOf } from '../support/live.js';

const NAMESPACE = 'tutti-system';
const PATIENCE = { timeout: 60_000, interval: 100 };

function findHelm() {
  const runs = (program, ...args) => spawnSync(program, args, { stdio: 'ignore' }).status === 0;
  if (runs('helm', 'version')) return 'helm';
  const prefix = path.join(os.homedir(), '.cache', 'kubernetes-helm');
  const helm = path.join(prefix, 'bin', 'helm');
  if (
    runs(helm, 'version') ||
    runs('micromamba', 'create', '-qy', '-p', prefix, '-c', 'conda-forge', 'kubernetes-helm')
  )
    return helm;
  const advice = 'helm was not found: add it to PATH or install micromamba';
  if (process.env.CI) throw new Error(advice);
  console.warn(`\n!!! SKIPPING THE TESTS OF THE CHART !!!\n${advice}\n`);
}
const helm = findHelm();

function render(...values) {
  const args = ['template', 'tutti', 'deploy/tutti', '-n', NAMESPACE, ...values.flatMap((value) => ['--set', value])];
  return yaml.loadAll(execFileSync(helm, args, { encoding: 'utf8' })).filter(Boolean);
}

test.skipIf(!helm)('the ServiceMonitor is optional', () => {
  const kinds = (...values) => render(...values).map(({ kind }) => kind);
  expect(kinds()).not.toContain('ServiceMonitor');
  expect(kinds('serviceMonitor.enabled=true')).toEqual(expect.arrayContaining(['Service', 'ServiceMonitor']));
});

describe.skipIf(!helm || !findBinaries())('the installed chart', () => {
  let plane, objects;
  const create = (object) => plane.request('POST', `${collectionOf(object)}?fieldValidation=Strict`, object);
  async function may(verb, group, resource, more) {
    const spec = {
      user: `system:serviceaccount:${NAMESPACE}:tutti`,
      resourceAttributes: { verb, group, resource, ...more },
    };
    const review = { apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview', metadata: {}, spec };
    return (await create(review)).status.allowed;
  }

  beforeAll(async () => {
    plane = await startControlPlane();
    objects = render('metrics.readers[0].kind=User', 'metrics.readers[0].name=prometheus');
    await create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE } });
    for (const object of objects) await create(object);
    await vi.waitUntil(() => may('list', '', 'pods'), PATIENCE);
  });
  afterAll(() => plane?.stop());

  test('may read every kind that tutti watches', async () => {
    const unwatched = ['event', 'lease', 'configMap', 'tokenReview', 'accessReview', 'runtimeClass', 'claimTemplate'];
    for (const [kind, { apiVersions, plural }] of Object.entries(KINDS)) {
      const group = apiVersions[0].split('/').at(-2) ?? '';
      for (const verb of ['get', 'list', 'watch'])
        expect(await may(verb, group, plural), `${verb} ${kind}`).toBe(!unwatched.includes(kind));
    }
  });

  test.each([
    ['update', { subresource: 'binding' }],
    ['update', { subresource: 'status', namespace: 'default' }],
    ['create', { namespace: 'default' }],
    ['delete', { namespace: 'default' }],
  ])('may %s ResourceClaims %j', async (verb, more) => {
    expect(await may(verb, 'resource.k8s.io', 'resourceclaims', more)).toBe(true);
  });

  test.each([
    ['get', '', 'secrets', {}],
    ['create', '', 'pods', {}],
    ['delete', '', 'nodes', {}],
    ['update', 'coordination.k8s.io', 'leases', { namespace: 'kube-system', name: 'kube-scheduler' }],
    ['update', 'coordination.k8s.io', 'leases', { namespace: NAMESPACE, name: 'another' }],
  ])('may not %s %s %s %j', async (...question) => expect(await may(...question)).toBe(false));

  test("schedules a gang with only its ServiceAccount's token, and gives up its Lease on SIGTERM", async () => {
    const room = { cpu: '4', memory: '8Gi', pods: '10' };
    await create({
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name: 'n' },
      status: { capacity: room, allocatable: room },
    });
    const annotations = {
      'gang.scheduling.koordinator.sh/name': 'job',
      'gang.scheduling.koordinator.sh/min-available': '3',
    };
    const spec = {
      schedulerName: 'tutti',
      containers: [{ name: 'c', image: 'none', resources: { requests: { cpu: '1' } } }],
    };
    for (const name of ['a', 'b', 'c'])
      await create({ apiVersion: 'v1', kind: 'Pod', metadata: { namespace: 'default', name, annotations }, spec });

    const { status } = await plane.request('POST', `/api/v1/namespaces/${NAMESPACE}/serviceaccounts/tutti/token`, {
      spec: {},
    });
    const kubeconfig = plane.writeKubeconfig(status.token);
    const config = `${kubeconfig}.config.yaml`;
    fs.writeFileSync(config, objects.find(({ kind }) => kind === 'ConfigMap').data['config.yaml']);
    const flags = [`--config=${config}`, `--kubeconfig=${kubeconfig}`, '--secure-port=0'];
    const tutti = spawn(process.execPath, ['dist/cli/main.js', ...flags], { stdio: ['ignore', 'ignore', 'pipe'] });
    onTestFinished(() => void tutti.kill('SIGKILL'));
    let log = '';
    tutti.stderr.on('data', (chunk) => (log += chunk));

    const all = async (plural) => (await plane.request('GET', `/api/v1/namespaces/default/${plural}`)).items;
    const holder = async () =>
      (await plane.request('GET', `/apis/coordination.k8s.io/v1/namespaces/${NAMESPACE}/leases/tutti`)).spec
        .holderIdentity;
    await expect
      .poll(async () => (await all('pods')).map((pod) => pod.spec.nodeName ?? log), PATIENCE)
      .toEqual(['n', 'n', 'n']);
    await expect.poll(async () => (await all('events')).map(({ reason }) => reason), PATIENCE).toContain('Scheduled');
    expect(await holder()).toContain(os.hostname());

    tutti.kill('SIGTERM');
    expect(await once(tutti, 'exit')).toEqual([0, null]);
    expect(await holder()).toBeFalsy();
    expect(log).not.toMatch(/forbidden/i);
  });
});
