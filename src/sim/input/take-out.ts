import { parseController } from '../../model/controller.js';
import type { ApiObject } from '../../model/kinds.js';
import { labelsOf } from '../../model/labels.js';
import { quote } from '../../model/raw.js';
import { matches } from '../../model/selector.js';
import type { Requirement, Selector } from '../../model/types.js';
import { MultiMap } from '../../util/multimap.js';
import type { EmbeddedCluster } from '../cluster.js';
import { addressOf, hasFinished, type PodObject } from '../objects.js';

// Drains and removes nodes, as kubectl and the pods' controllers would.

const TERM = /^(?:(!?)\s*([\w./-]+)|([\w./-]+)\s*(==?|!=)\s*([\w.-]*)|([\w./-]+)\s+(in|notin)\s*\(([\w.,\s-]*)\))$/;
/** What a scheduler leaves on a pod that it binds. */
const SCHEDULERS_OWN = /^tutti\.scheduler\/(?!time-limit)/;

/** kubectl's syntax for `-l`. */
function parseSelector(written: string): Selector {
  return written.split(/,(?![^(]*\))/).map((term): Requirement => {
    const [whole, not, bare, left, equality, right, member, set, values] = TERM.exec(term.trim()) ?? [];
    if (!whole) throw new Error(`${quote(written)} is not a label selector, such as rack=r7 or "zone in (a,b),!spot"`);
    if (bare) return { key: bare, operator: not ? 'DoesNotExist' : 'Exists', values: [] };
    const operator = equality === '!=' || set === 'notin' ? 'NotIn' : 'In';
    return { key: left ?? member!, operator, values: (right ?? values!).split(',').map((value) => value.trim()) };
  });
}

/** `selector` may also be a node's name. Only the nodes in `among` are taken. Returns a note. */
export function takeOut(
  cluster: EmbeddedCluster,
  selector: string,
  how: 'drained' | 'removed',
  among: ReadonlySet<string>,
): string {
  const named = cluster.get({ kind: 'node', name: selector });
  const requirements = named ? [] : parseSelector(selector);
  const nodes = named
    ? [named]
    : cluster.objects('node').filter((node) => among.has(node.metadata.name) && matches(requirements, labelsOf(node)));
  if (nodes.length === 0) throw new Error(`no node matches ${quote(selector)}, so none can be ${how}`);
  const names = new Set<string | undefined>(nodes.map(({ metadata }) => metadata.name));

  const claims = new MultiMap<string | undefined, ApiObject>();
  for (const claim of cluster.objects('volumeClaim')) claims.file(claim.metadata.ownerReferences?.[0]?.uid, claim, 1);
  let [back, lost] = [0, 0];
  for (const pod of cluster.objects('pod') as PodObject[]) {
    if (!names.has(pod.spec.nodeName) || hasFinished(pod)) continue;
    const owner = parseController(pod.metadata.ownerReferences)?.kind;
    const staysWithNode = owner === 'DaemonSet' || owner === 'Node';
    if (staysWithNode && how === 'drained') continue;
    const address = addressOf('pod', pod);
    const condition = {
      type: 'DisruptionTarget',
      status: 'True',
      reason: 'EvictionByEvictionAPI',
      message: `its node is ${how}`,
    };
    cluster.patch(address, { status: { conditions: [condition] } });
    cluster.finishDeletion(address);
    // Its ephemeral volumes go with it.
    for (const claim of claims.get(pod.metadata.uid) ?? []) {
      cluster.patch(addressOf('volumeClaim', claim), { metadata: { finalizers: null } });
      cluster.delete(addressOf('volumeClaim', claim));
    }
    if (staysWithNode || pod.metadata.deletionTimestamp) continue;
    if (owner) cluster.apply(replacementFor(pod));
    if (owner) back++;
    else lost++;
  }
  for (const node of nodes) {
    if (how === 'removed') cluster.finishDeletion(addressOf('node', node));
    else cluster.patch(addressOf('node', node), { spec: { unschedulable: true } });
  }
  const ownerless = lost > 0 ? `, and ${lost} with no owner did not` : '';
  return `${how} ${nodes.length === 1 ? '1 node' : `${nodes.length} nodes`} (${selector}): ${back} of the pods came back${ownerless}`;
}

function replacementFor({ apiVersion, kind, metadata, spec }: PodObject): ApiObject {
  const { namespace, name, labels, ownerReferences } = metadata;
  const annotations = Object.fromEntries(
    Object.entries(metadata.annotations ?? {}).filter(([key]) => !SCHEDULERS_OWN.test(key)),
  );
  // Its RuntimeClass has been applied already.
  const unbound = { ...spec, nodeName: undefined, runtimeClassName: undefined };
  return {
    apiVersion: apiVersion!,
    kind: kind!,
    metadata: { namespace, name, labels, annotations, ownerReferences },
    spec: unbound,
  };
}
