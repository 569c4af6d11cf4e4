import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connect, type Connection } from '../../src/kube/connect.js';
import { Elector } from '../../src/kube/lease/elector.js';
import type { Field, Schema } from '../../src/kube/protobuf/message.js';
import { SCHEMAS } from '../../src/kube/protobuf/schemas.js';
import type { ApiObject, Kind } from '../../src/model/kinds.js';
import { parseNode } from '../../src/model/node.js';
import { parsePod } from '../../src/model/pod.js';
import { systemClock } from '../../src/runtime/clock.js';
import { silentLog } from '../../src/runtime/log.js';
import { type ControlPlane, findBinaries, startControlPlane } from '../support/control-plane.js';
import { seeded } from '../support/random.js';
import { project, randomNode, randomPod } from './random-objects.js';
import { eventually, Recorder } from './recorder.js';

const PODS = '/api/v1/namespaces/default/pods';
const everyField = (schema: Schema = []): Field[] =>
  schema.flatMap((field) => (field ? [field, ...everyField(field.schema)] : []));

describe.skipIf(!findBinaries())('on a real API server, as system:kube-scheduler', () => {
  let plane: ControlPlane;
  let connection: Connection;
  beforeAll(async () => {
    plane = await startControlPlane();
    const kubeconfig = plane.writeKubeconfig(plane.schedulerToken);
    connection = await connect({ kubeconfig, qps: -1, burst: 1 }, systemClock, silentLog);
  });
  afterAll(async () => {
    connection?.close();
    await plane?.stop();
  });

  async function watched(kind: Kind) {
    const sink = new Recorder();
    connection.api.watch(kind, sink);
    await eventually(() => sink.calls.length).toBeGreaterThan(1);
    return sink;
  }

  test('protobuf gives the same pods and nodes as JSON, in lists and in watches', async () => {
    const random = seeded(1);
    const live = { pod: await watched('pod'), node: await watched('node') };
    await plane.request('POST', '/apis/scheduling.k8s.io/v1/priorityclasses', {
      metadata: { name: 'negative' },
      value: -7,
      preemptionPolicy: 'Never',
    });
    await plane.request('POST', '/apis/node.k8s.io/v1/runtimeclasses', {
      metadata: { name: 'heavy' },
      handler: 'h',
      overhead: { podFixed: { cpu: '5m' } },
    });
    for (let index = 0; index < 120; index++) {
      const pod = randomPod(random, `p${index}`);
      // Admission learns of the two classes a moment after they are made.
      await eventually(() => plane.request('POST', PODS, pod).then(() => 'created', String)).toBe('created');
      await plane.request('PATCH', `${PODS}/p${index}/status`, { status: pod.status });
      if (random.chance(0.2)) await plane.request('DELETE', `${PODS}/p${index}`);
      await plane.request('POST', '/api/v1/nodes', randomNode(random, `n${index}`));
    }

    const unseen = new Set(everyField([...SCHEMAS.Pod, ...SCHEMAS.Node]));
    for (const [kind, name, parse] of [
      ['pod', 'Pod', parsePod],
      ['node', 'Node', parseNode],
    ] as const) {
      const reply = await connection.api.list(kind);
      const whole = reply.ok ? reply.value : [];
      expect(whole).toHaveLength(120);
      const want = new Map(
        whole.map((one) => [
          one.metadata.name,
          { apiVersion: 'v1', kind: name, ...project(one, SCHEMAS[name], unseen) },
        ]),
      );
      const { objects } = await watched(kind);
      expect(objects).toEqual(want);
      await eventually(() => live[kind].objects).toEqual(want);
      for (const one of whole) expect(parse(objects.get(one.metadata.name)!)).toEqual(parse(one));
    }
    // Only the fields of later Kubernetes versions went unchecked.
    expect([...unseen].map(({ name }) => name).join(' ')).toBe(
      'bindMountOptions restartPolicyRules action workloadRef name podGroup podGroupReplicaKey schedulingGroup ' +
        'podGroupName allocatedResources resources nodeAllocatableResourceClaimStatuses containers resources mapping ' +
        'name quantity overhead name perPod perContainer declaredFeatures',
    );
  });

  test('binds, reports on and deletes a pod, with preconditions and dry runs', async () => {
    const { api } = connection;
    const sink = await watched('pod');
    const spec = { containers: [{ name: 'c', image: 'i' }], terminationGracePeriodSeconds: 0 };
    const uid = (await plane.request<ApiObject>('POST', PODS, { metadata: { name: 'one' }, spec })).metadata.uid!;
    const target = { kind: 'pod', namespace: 'default', name: 'one' } as const;
    const binding = { ...target, uid, node: 'n', annotations: { 'example.com/note': '☃'.repeat(100) } };

    expect(await api.bind({ ...binding, uid: 'other' })).toMatchObject({
      status: 409,
      message: expect.stringContaining('UID'),
    });
    expect(await api.bind({ ...binding, node: 'dry' }, { dryRun: true })).toMatchObject({ ok: true });
    expect(await api.bind(binding)).toMatchObject({ ok: true });
    const mark = { status: { conditions: [{ type: 'DisruptionTarget', status: 'True' }] } };
    expect(await api.patch(target, mark, { subresource: 'status', lane: 'report' })).toMatchObject({ ok: true });
    expect(await api.remove(target, 'other')).toMatchObject({ status: 409 });
    expect(await api.remove(target, uid, { dryRun: true })).toMatchObject({ ok: true });
    expect(await api.get(target)).toMatchObject({
      value: {
        metadata: { annotations: binding.annotations },
        spec: { nodeName: 'n' },
        status: { conditions: { length: 2 } },
      },
    });

    const event = {
      metadata: { namespace: 'default', name: 'one.1' },
      eventTime: '2030-01-01T00:00:00.000000Z',
      regarding: { kind: 'Pod', namespace: 'default', name: 'one', uid },
      ...{
        type: 'Normal',
        reason: 'Scheduled',
        action: 'Binding',
        reportingController: 'tutti',
        reportingInstance: 'a',
      },
    };
    expect([await api.emit(event), await api.emit(event)]).toMatchObject([{ ok: true }, { status: 409 }]);
    expect(await api.remove(target, uid)).toMatchObject({ ok: true });
    await eventually(() => sink.calls.at(-1)).toBe('deleted one');
  });

  test('tells a kind that is not installed from one that it may not read', async () => {
    expect((await watched('volcanoGroup')).calls).toEqual(['start', 'absent']);
    expect((await watched('nativeGroup')).calls).toEqual(['start', 'absent']);
    expect((await watched('priorityClass')).calls).toEqual(['start', 'forbidden']);
  });

  test('hands a Lease from one elector to the next', async () => {
    const timing = { leaseDurationMs: 600_000, renewDeadlineMs: 300_000, retryPeriodMs: 50 };
    const [a, b] = ['a', 'b'].map(
      (identity) =>
        new Elector(connection.api, systemClock, silentLog, {
          namespace: 'kube-system',
          name: 'kube-scheduler',
          identity,
          ...timing,
        }),
    );
    const { signal } = new AbortController();
    expect(await a.acquire(signal)).toBe(true);
    const next = b.acquire(signal);
    await a.release();
    expect(await next).toBe(true);
    await b.release();
    const lease = await plane.request(
      'GET',
      '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler',
    );
    expect(lease.spec).toMatchObject({ holderIdentity: '', leaseTransitions: 1 });
  });
});
