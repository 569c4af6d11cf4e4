// An entrant that decides nothing, and so shows how many binds a second the API server can take.
// It deals one namespace's pods round the nodes that they select, and then idles until it is stopped.
import type { Reply } from '../../dist/kube/api.js';
import { connect } from '../../dist/kube/connect.js';
import { parseNode } from '../../dist/model/node.js';
import { parsePod } from '../../dist/model/pod.js';
import { matches } from '../../dist/model/selector.js';
import { sleep, systemClock } from '../../dist/runtime/clock.js';
import { silentLog } from '../../dist/runtime/log.js';
import { fail } from '../output.js';

const RETRY_MS = 1000;

/** A large backlog is often throttled. Any other failure ends the run. */
async function patiently<T>(what: string, call: () => Promise<Reply<T>>): Promise<T> {
  for (;;) {
    const reply = await call();
    if (reply.ok) return reply.value;
    if (reply.status !== 429) throw new Error(`cannot ${what}: ${reply.message}`);
    await sleep(systemClock, reply.retryAfterMs ?? RETRY_MS);
  }
}

async function main(kubeconfig: string, namespace: string, qps: number): Promise<void> {
  const { api } = await connect({ kubeconfig, qps, burst: qps }, systemClock, silentLog);
  const pods = (await patiently('list pods', () => api.list('pod', namespace))).map((object) => parsePod(object));
  const nodes = (await patiently('list nodes', () => api.list('node')))
    .map((object) => parseNode(object))
    .filter(({ labels }) => matches(pods[0]!.shape.nodeSelector, labels));
  await Promise.all(
    pods.map(({ name, uid }, index) =>
      patiently(`bind ${name}`, () => api.bind({ namespace, name, uid, node: nodes[index % nodes.length]!.name })),
    ),
  );
  for (;;) await sleep(systemClock, 3_600_000);
}

const [kubeconfig, namespace, qps] = process.argv.slice(2);
await main(kubeconfig!, namespace!, Number(qps)).catch(fail);
