import { expect, onTestFinished, test } from 'vitest';
import { findBinaries } from '../support/control-plane.js';
import { collectionOf, eventually, launch, liveCluster } from '../support/live.js';
import { gang, node } from '../support/objects.js';

const SIZE = 4;

function template(name, image, spec = {}) {
  const [member] = gang(name, SIZE, { dialect: 'koordinator', each: { gpu: 1 } }).pods;
  const containers = [{ ...member.spec.containers[0], image }];
  return {
    metadata: { labels: { app: name }, annotations: member.metadata.annotations },
    spec: { containers, ...spec },
  };
}

/** Bound pods become ready, or succeed if they belong to a Job, and terminating ones go. */
function runKubelet(live) {
  const act = ({ metadata, spec, status }) => {
    const path = `/api/v1/namespaces/default/pods/${metadata.name}`;
    if (metadata.deletionTimestamp) return live.request('DELETE', path, { gracePeriodSeconds: 0 });
    const next = status.phase === 'Pending' ? 'Running' : spec.restartPolicy === 'Never' && 'Succeeded';
    if (spec.nodeName && next && next !== status.phase)
      return live.request('PATCH', `${path}/status`, {
        status: { phase: next, conditions: [{ type: 'Ready', status: 'True' }] },
      });
  };
  const timer = setInterval(
    () =>
      live
        .pods()
        .then((pods) => Promise.all(pods.map(act)))
        .catch(() => {}),
    300,
  );
  onTestFinished(() => clearInterval(timer));
}

test.skipIf(!findBinaries())(
  'a gang Deployment rolls through seven revisions, then an Indexed Job runs',
  { timeout: 300_000 },
  async () => {
    const live = await liveCluster();
    await live.create(node('n0', { gpu: SIZE }), node('n1', { gpu: SIZE }));
    live.tutti();
    runKubelet(live);
    const controllers = '--controllers=deployment-controller,replicaset-controller,job-controller';
    launch(
      live.binary('kube-controller-manager'),
      `--kubeconfig=${live.kubeconfig}`,
      controllers,
      '--leader-elect=false',
      '--secure-port=0',
    );

    const metadata = { name: 'serve', namespace: 'default' };
    const spec = { replicas: SIZE, selector: { matchLabels: { app: 'serve' } }, template: template('serve', 'app:1') };
    const deployment = { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec };
    await live.create(deployment);
    for (let revision = 1; revision <= 7; revision++) {
      await live.request('PATCH', `${collectionOf(deployment)}/serve`, {
        spec: { template: template('serve', `app:${revision}`) },
      });
      await eventually(async () => {
        const states = (await live.pods()).map((pod) => `${pod.spec.containers[0].image} ${pod.status.phase}`);
        expect(states).toEqual(Array(SIZE).fill(`app:${revision} Running`));
      });
    }

    // More completions than run at once, so that the last batch is smaller than the minimum.
    const jobSpec = {
      completionMode: 'Indexed',
      completions: SIZE + 2,
      parallelism: SIZE,
      template: template('train', 'train', { restartPolicy: 'Never' }),
    };
    const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { ...metadata, name: 'train' }, spec: jobSpec };
    await live.create(job);
    await eventually(async () =>
      expect((await live.request('GET', `${collectionOf(job)}/train`)).status.succeeded).toBe(SIZE + 2),
    );
    expect((await live.pods()).filter((pod) => !pod.spec.nodeName)).toEqual([]);
  },
);
