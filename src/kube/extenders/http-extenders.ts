import type { ApiObject } from '../../model/kinds.js';
import { fields, integer, list, text } from '../../model/raw.js';
import type { Pod } from '../../model/types.js';
import type { Log } from '../../runtime/log.js';
import type { Api, Reply } from '../api.js';
import { noReply } from '../failure.js';
import { ExtenderClient, type ExtenderConfig } from './client.js';
import type { Advice, Extenders } from './extenders.js';

export type { ExtenderConfig };

/** Extenders score from 0 to 10, and plugins from 0 to 100. */
const SCORE_SCALE = 10;
/** How long pods share one read of the whole nodes. */
const NODES_KEPT_MS = 1000;
const REASON_MAX = 512;

type WholeNodes = ReadonlyMap<string, ApiObject>;

interface Question {
  readonly pod: ApiObject;
  /** Whole Node objects. Empty if every extender is `nodeCacheCapable`. */
  readonly nodes: WholeNodes;
}

/** Go matches keys without regard to case, and older extenders answer in lower case. */
function field(value: unknown, lowerCaseName: string): unknown {
  const object = fields(value);
  return object[Object.keys(object).find((key) => key.toLowerCase() === lowerCaseName) ?? lowerCaseName];
}

const reasonIn = (value: unknown): string | undefined => text(value)?.replace(/\s+/g, ' ').slice(0, REASON_MAX);

function isInterested({ config: { managedResources } }: ExtenderClient, pod: Pod): boolean {
  return !managedResources?.length || managedResources.some(({ name }) => pod.shape.requests.has(name));
}

function argsFor({ config }: ExtenderClient, { pod, nodes }: Question, names: readonly string[]): object {
  if (config.nodeCacheCapable) return { Pod: pod, Nodes: null, NodeNames: names };
  return { Pod: pod, Nodes: { metadata: {}, items: names.flatMap((name) => nodes.get(name) ?? []) }, NodeNames: null };
}

async function filter(
  client: ExtenderClient,
  question: Question,
  names: readonly string[],
  refusals: Map<string, string>,
): Promise<Reply<readonly string[]>> {
  const reply = await client.post(client.config.filterVerb!, argsFor(client, question, names));
  if (!reply.ok) return reply;
  const error = reasonIn(field(reply.value, 'error'));
  if (error) return noReply(`${client.name} failed to filter: ${error}`);

  const named = client.config.nodeCacheCapable ? field(reply.value, 'nodenames') : undefined;
  const items = list(field(field(reply.value, 'nodes'), 'items'));
  const accepted = new Set(named ? list(named) : items.map((node) => fields(fields(node).metadata).name));
  const reasons = new Map(
    ['failednodes', 'failedandunresolvablenodes'].flatMap((key) => Object.entries(fields(field(reply.value, key)))),
  );
  for (const name of names) {
    const reason = !accepted.has(name) && reasonIn(reasons.get(name));
    if (reason) refusals.set(name, reason);
  }
  // An extender can only narrow the choice.
  return { ok: true, value: names.filter((name) => accepted.has(name)) };
}

class HttpExtenders implements Extenders {
  #recentNodes: Promise<Reply<WholeNodes>> | undefined;

  constructor(
    private readonly clients: readonly ExtenderClient[],
    private readonly api: Api,
    private readonly log: Log,
    private readonly mayWrite: () => boolean,
  ) {}

  manages(pod: Pod): boolean {
    return this.clients.some((client) => isInterested(client, pod));
  }

  async consult(pod: Pod, nodes: readonly string[]): Promise<Reply<Advice>> {
    const clients = this.clients.filter(
      (client) => (client.config.filterVerb || client.config.prioritizeVerb) && isInterested(client, pod),
    );
    const refusals = new Map<string, string>();
    const unscored = (names: readonly string[]): Map<string, number> => new Map(names.map((name) => [name, 0]));
    if (clients.length === 0 || nodes.length === 0) return { ok: true, value: { scores: unscored(nodes), refusals } };
    const question = await this.#prepare(pod, clients.every(({ config }) => config.nodeCacheCapable) ? [] : nodes);
    if (!question.ok) return question;

    let names = nodes;
    for (const client of clients) {
      if (!client.config.filterVerb || names.length === 0) continue;
      const reply = await filter(client, question.value, names, refusals);
      if (reply.ok) names = reply.value;
      else if (client.config.ignorable) this.#passOver(pod, reply.message);
      else return reply;
    }

    const scores = unscored(names);
    const scorers = clients.filter(({ config }) => config.prioritizeVerb && names.length > 1);
    await Promise.all(
      scorers.map(async (client) => {
        const reply = await client.post(client.config.prioritizeVerb!, argsFor(client, question.value, names));
        // As in kube-scheduler, scores are advice that a pod can do without.
        if (!reply.ok) return this.#passOver(pod, reply.message);
        for (const entry of list(reply.value)) {
          const host = text(field(entry, 'host')) ?? '';
          const points = (integer(field(entry, 'score')) ?? 0) * (client.config.weight ?? 1) * SCORE_SCALE;
          if (scores.has(host)) scores.set(host, scores.get(host)! + points);
        }
      }),
    );
    return { ok: true, value: { scores, refusals } };
  }

  binds(pod: Pod): boolean {
    return this.clients.some((client) => client.config.bindVerb && isInterested(client, pod));
  }

  bind(pod: Pod, node: string): Promise<Reply<void>> | undefined {
    const binder = this.clients.find((client) => client.config.bindVerb && isInterested(client, pod));
    const args = { PodName: pod.name, PodNamespace: pod.namespace, PodUID: pod.uid, Node: node };
    return binder?.post(binder.config.bindVerb!, args, this.mayWrite).then((reply): Reply<void> => {
      if (!reply.ok) return reply;
      const error = reasonIn(field(reply.value, 'error'));
      if (error) return { ok: false, status: 422, message: `${binder.name} refused to bind: ${error}` };
      return { ok: true, value: undefined };
    });
  }

  #passOver(pod: Pod, err: string): void {
    this.log.verbose(1, 'Going on without an extender', { pod: `${pod.namespace}/${pod.name}`, err });
  }

  /** Watches carry only what the model reads, and extenders expect whole objects. */
  async #prepare({ namespace, name, uid }: Pod, nodeNames: readonly string[]): Promise<Reply<Question>> {
    const [pod, nodes] = await Promise.all([
      this.api.get({ kind: 'pod', namespace, name }),
      this.#wholeNodes(nodeNames),
    ]);
    if (!pod.ok) return pod;
    if (pod.value.metadata.uid !== uid) return { ok: false, status: 404, message: 'the pod has been replaced' };
    return nodes.ok ? { ok: true, value: { pod: pod.value, nodes: nodes.value } } : nodes;
  }

  async #wholeNodes(names: readonly string[]): Promise<Reply<WholeNodes>> {
    if (names.length === 0) return { ok: true, value: new Map() };
    const recent = this.#recentNodes;
    const reply = recent && (await recent);
    if (reply?.ok && names.every((name) => reply.value.has(name))) return reply;
    // If several pods find the last list of nodes out of date, only the first starts a new one.
    if (this.#recentNodes && this.#recentNodes !== recent) return this.#recentNodes;

    const fresh = this.api.list('node').then((listed): Reply<WholeNodes> => {
      setTimeout(() => this.#recentNodes === fresh && (this.#recentNodes = undefined), NODES_KEPT_MS).unref();
      return listed.ok ? { ok: true, value: new Map(listed.value.map((node) => [node.metadata.name, node])) } : listed;
    });
    return (this.#recentNodes = fresh);
  }
}

/** Throws if a certificate cannot be loaded. An extender is asked to bind only while `mayWrite` says so. */
export function createExtenders(
  configs: readonly ExtenderConfig[],
  api: Api,
  log: Log,
  mayWrite = (): boolean => true,
): Extenders {
  return new HttpExtenders(
    configs.map((config) => new ExtenderClient(config)),
    api,
    log,
    mayWrite,
  );
}
