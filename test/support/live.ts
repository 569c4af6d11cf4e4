// The built binary on a real control plane of the test's own.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { KINDS } from '../../src/model/kinds.js';
import { startControlPlane } from './control-plane.js';
import { crdFor } from './crds.js';

export const BINARY = path.resolve('dist/cli/main.js');
export const eventually = (check) => vi.waitFor(check, { timeout: 90_000, interval: 100 });

export function scratchFolder() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'tutti-test-'));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function collectionOf({ apiVersion, kind, metadata }) {
  const plural = Object.values(KINDS).find((info) => info.kind === kind)?.plural ?? `${kind.toLowerCase()}s`;
  const scope = metadata.namespace ? `/namespaces/${metadata.namespace}` : '';
  return `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}${scope}/${plural}`;
}

/** Ends with the test. `log` gathers what it prints. */
export function launch(command, ...args) {
  const child = Object.assign(spawn(command, args, { stdio: ['ignore', 'ignore', 'pipe'] }), { log: '' });
  child.stderr.on('data', (chunk) => (child.log += chunk));
  const exited = once(child, 'exit');
  onTestFinished(async () => void (child.kill('SIGKILL'), await exited));
  return Object.assign(child, { exited });
}

export async function liveCluster() {
  const plane = await startControlPlane();
  onTestFinished(() => plane.stop());
  const pods = async () => (await plane.request('GET', '/api/v1/pods')).items;
  return {
    ...plane,
    pods,
    bound: async () =>
      Object.fromEntries(
        (await pods()).filter(({ spec }) => spec.nodeName).map(({ metadata, spec }) => [metadata.name, spec.nodeName]),
      ),
    async create(...things) {
      const objects = things.flat(Infinity);
      const post = (object) => plane.request('POST', collectionOf(object), object);
      for (let from = 0; from < objects.length; from += 50) await Promise.all(objects.slice(from, from + 50).map(post));
    },
    /** Installs CRDs, and waits until they are served. */
    async install(...kinds) {
      for (const kind of kinds) {
        await plane.request(
          'POST',
          '/apis/apiextensions.k8s.io/v1/customresourcedefinitions',
          crdFor(kind, kind !== 'volcanoGroup'),
        );
        await eventually(() => plane.request('GET', `/apis/${KINDS[kind].apiVersions[0]}/${KINDS[kind].plural}`));
      }
    },
    /** Runs one of the commands that end by themselves. */
    command: (args, kubeconfig = plane.kubeconfig) =>
      new Promise((resolve) =>
        execFile(process.execPath, [BINARY, ...args], { env: { KUBECONFIG: kubeconfig } }, (error, stdout, stderr) =>
          resolve({ status: error?.code ?? 0, stdout, stderr }),
        ),
      ),
    tutti: (...flags) =>
      launch(
        process.execPath,
        BINARY,
        `--kubeconfig=${plane.kubeconfig}`,
        '--secure-port=0',
        '--kube-api-qps=-1',
        ...flags,
      ),
  };
}
