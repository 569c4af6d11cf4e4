// `tutti simulate` on what kubectl prints for a large cluster, under a cap on the heap.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import yaml from 'js-yaml';
import type { ApiObject } from '../../src/model/kinds.js';
import { pod } from '../../test/support/objects.js';
import { type Case, timingOf } from '../measure.js';
import { gpuNodes, times } from '../workloads.js';

const HEAP_MIB = 768;
const PODS_PER_NODE = 30;
const PODS_PER_JOB = 10;
const PRINT_PEAK = 'data:text/javascript,process.on("exit",()=>console.error("peak",process.resourceUsage().maxRSS))';

/** About 8 KB, most of which no scheduler reads. `@pod@`, `@job@` and `@node@` stand for numbers. */
function templatePod(isBound: boolean): ApiObject {
  const at = '2030-01-01T00:00:00Z';
  const env = times(28, (index) => ({
    name: `SETTING_NUMBER_${index}`,
    value: `/data/job-@job@/shard-@pod@/${index}`,
  }));
  const mounts = ['data', 'config', 'kube-api-access-@pod@'];
  const resources = { requests: { cpu: '500m', memory: '2Gi' }, limits: { memory: '2Gi' } };
  const container = {
    name: 'main',
    image: 'example.com/trainer:1.@job@',
    env,
    resources,
    volumeMounts: mounts.map((name) => ({ name, mountPath: `/mnt/${name}` })),
  };
  const conditions = ['PodReadyToStartContainers', 'Initialized', 'Ready', 'ContainersReady', 'PodScheduled'];
  const running = {
    phase: 'Running',
    startTime: at,
    conditions: conditions.map((type) => ({ type, status: 'True', lastTransitionTime: at })),
    containerStatuses: [
      {
        name: 'main',
        containerID: `containerd://${'0'.repeat(56)}@pod@`,
        resources,
        state: { running: { startedAt: at } },
      },
    ],
  };
  return pod('job-@job@-worker-@pod@', {
    uid: '00000000-0000-4000-8000-00000-@pod@',
    creationTimestamp: at,
    labels: { 'job-name': 'job-@job@', 'controller-uid': 'uid-of-job-@job@', team: 'research', index: 'i@pod@' },
    annotations: {
      'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify({ spec: { containers: [container] } }),
    },
    ownerReferences: [
      { apiVersion: 'batch/v1', kind: 'Job', name: 'job-@job@', uid: 'uid-of-job-@job@', controller: true },
    ],
    spec: {
      containers: [container],
      ...(isBound && { nodeName: 'node-@node@' }),
      tolerations: ['not-ready', 'unreachable'].map((key) => ({
        key: `node.kubernetes.io/${key}`,
        operator: 'Exists',
        effect: 'NoExecute',
        tolerationSeconds: 300,
      })),
      volumes: mounts.map((name) => ({ name, emptyDir: {} })),
    },
    ...(isBound && { status: running }),
  });
}

/** One pod in a hundred waits. */
function* dumpOf(nodes: number, format: 'yaml' | 'json'): Iterable<string> {
  const item = (object: ApiObject): string =>
    format === 'yaml' ? yaml.dump([object], { noRefs: true, lineWidth: -1 }) : `${JSON.stringify(object, null, 1)},\n`;
  const [bound, waiting] = [item(templatePod(true)), item(templatePod(false))];
  yield format === 'yaml' ? 'apiVersion: v1\nitems:\n' : '{"apiVersion": "v1", "items": [\n';
  for (let index = 0; index < nodes * PODS_PER_NODE; index++) {
    const job = Math.floor(index / PODS_PER_JOB);
    yield (job % 100 === 0 ? waiting : bound)
      .replaceAll('@pod@', `${index}`)
      .replaceAll('@job@', `${job}`)
      .replace('@node@', `${index % nodes}`);
  }
  const rest = gpuNodes(nodes).map(item).join('');
  yield format === 'yaml' ? `${rest}kind: List\n` : `${rest.slice(0, -2)}], "kind": "List"}\n`;
}

export function dumpCases(nodes: number): Case[] {
  return (['json', 'yaml'] as const).map((format) => ({
    name: `dump/${nodes}/${format}`,
    async run() {
      const began = performance.now();
      const flags = [`--max-old-space-size=${HEAP_MIB}`, '--import', PRINT_PEAK];
      const child = spawn(process.execPath, [...flags, 'dist/cli/main.js', 'simulate', '-']);
      let characters = 0;
      function* counted(): Iterable<string> {
        for (const chunk of dumpOf(nodes, format)) {
          characters += chunk.length;
          yield chunk;
        }
      }
      const [stdout, stderr] = await Promise.all([
        text(child.stdout),
        text(child.stderr),
        pipeline(counted(), child.stdin).catch(() => {}),
      ]);
      const pods = nodes * PODS_PER_NODE;
      const [, placed, bound] = /(\d+) pods placed, 0 waiting, 0 evicted and (\d+) already/.exec(stdout) ?? [];
      assert.equal(Number(placed) + Number(bound), pods, stderr.slice(0, 500));
      const details = { inputMiB: characters / 2 ** 20, peakMiB: Number(/peak (\d+)/.exec(stderr)![1]) / 1024 };
      return { pods, ...timingOf([(performance.now() - began) / 1000]), details };
    },
  }));
}
