// The rendered chart on a real API server. No kubelet runs, so the test starts the binary as the Deployment would.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { Metrics } from '../../src/inspect/metrics.js';
import { KINDS } from '../../src/model/kinds.js';
import { findBinaries, startControlPlane } from '../support/control-plane.js';
import { collectionOf, scratchFolder } from '../support/live.js';
import { findHelm, findPromtool, renderChart } from '../support/programs.js';
import { World } from '../support/world.js';

const NAMESPACE = 'tutti-system';
const PATIENCE = { timeout: 60_000, interval: 100 };

const helm = findHelm();
const promtool = findPromtool();
const render = (...values) => renderChart(helm, ...values.flatMap((value) => ['--set', value]));

test.skipIf(!helm)('the monitoring objects and the FlowSchemas are optional', () => {
  const kinds = (...values) => render(...values).map(({ kind }) => kind);
  expect(kinds().join()).not.toMatch(/ServiceMonitor|PrometheusRule|FlowSchema/);
  expect(kinds('serviceMonitor.enabled=true')).toEqual(expect.arrayContaining(['Service', 'ServiceMonitor']));
});

test.skipIf(!helm)('values that are reused from a release which lacked some keys give the defaults', () => {
  const lacking = ['hami', 'dashboard', 'alerts', 'flowSchema', 'plugins', 'pluginConfig'].map((key) => `${key}=null`);
  expect(render(...lacking)).toEqual(render());
  const optional = ['alerts.enabled=true', 'dashboard.enabled=true'];
  expect(render(...optional, 'alerts.longWaitSeconds=null', 'dashboard.labels=null')).toEqual(render(...optional));
});

describe.skipIf(!helm || !promtool)('under promtool', () => {
  const optional = () => render('alerts.enabled=true', 'alerts.longWaitSeconds=3600', 'dashboard.enabled=true');
  const rules = () => optional().find(({ kind }) => kind === 'PrometheusRule').spec;
  const queries = () =>
    JSON.parse(optional().find(({ data }) => data?.['tutti.json']).data['tutti.json']).panels.flatMap(({ targets }) =>
      targets.map(({ expr }) => expr),
    );
  function check(files, ...args) {
    const cwd = scratchFolder();
    for (const [name, content] of Object.entries(files))
      fs.writeFileSync(path.join(cwd, name), JSON.stringify(content));
    const { status, stdout, stderr } = spawnSync(promtool, args, { cwd, encoding: 'utf8' });
    expect(status, stdout + stderr).toBe(0);
  }

  test("the rules and the dashboard's queries are sound, and name only metrics that tutti has", async () => {
    const recorded = queries().map((expr, at) => ({ record: `panel:${at}`, expr }));
    check(
      { rules: { groups: [...rules().groups, { name: 'dashboard', rules: recorded }] } },
      'check',
      'rules',
      'rules',
    );
    const [world, metrics] = [await new World().start(), new Metrics([])];
    metrics.follow({ scheduler: world.scheduler, lease: undefined });
    const [served] = await Promise.all([metrics.render(), world.settle(1)]);
    for (const name of JSON.stringify([rules(), recorded]).match(/tutti_\w+/g))
      expect(served).toContain(`# TYPE ${name.replace(/_bucket$/, '')} `);
  });

  test('each alert fires when it should, and none on a healthy cluster', () => {
    const gpus = '{queue="q",resource="nvidia.com/gpu"}';
    const seriesOf = (isIll) =>
      Object.entries({
        'tutti_gangs{job="t",instance="a"}': '1x100',
        'leader_election_master_status{job="t",instance="a"}': isIll ? '0x100' : '1x100',
        'tutti_queue_jobs{queue="q",state="short"}': isIll ? '1x100' : '0x100',
        'tutti_queue_oldest_wait_seconds{queue="q"}': isIll ? '3601x100' : '3599x100',
        [`tutti_queue_allocated${gpus}`]: isIll ? '1x100' : '6x100',
        [`tutti_queue_deserved${gpus}`]: '8x100',
        [`tutti_queue_waiting${gpus}`]: '8x100',
        'tutti_gang_commits_total{result="rolled_back"}': isIll ? '0+1x100' : '3x100',
      }).map(([series, values]) => ({ series, values }));
    const tests = [true, false].map((isIll) => ({
      interval: '1m',
      input_series: seriesOf(isIll),
      promql_expr_test: [
        {
          expr: 'count(ALERTS{alertstate="firing"})',
          eval_time: '90m',
          exp_samples: isIll ? [{ labels: '{}', value: rules().groups[0].rules.length }] : [],
        },
      ],
    }));
    check({ rules: rules(), tests: { rule_files: ['rules'], tests } }, 'test', 'rules', 'tests');
  });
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
    objects = render(
      'metrics.readers[0].kind=User',
      'metrics.readers[0].name=prometheus',
      'flowSchema.enabled=true',
      'dashboard.enabled=true',
    );
    await create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE } });
    for (const object of objects) await create(object);
    await vi.waitUntil(() => may('list', '', 'pods'), PATIENCE);
  });
  afterAll(() => plane?.stop());

  test('may read every kind that tutti watches', async () => {
    const unwatched = [
      'event',
      'lease',
      'configMap',
      'tokenReview',
      'accessReview',
      'runtimeClass',
      'claimTemplate',
      'koordinatorReservation',
    ];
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
