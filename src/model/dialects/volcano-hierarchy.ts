// The tree that Volcano's hierarchical DRF draws with two annotations on each leaf. Its inner queues have no object.
import { type QueueSpec, unlimitedQueue } from '../queue-spec.js';
import { type Complain, type Fields, quote, text } from '../raw.js';
import { isName } from './dialect.js';

const PATH = 'volcano.sh/hierarchy';
const WEIGHTS = 'volcano.sh/hierarchy-weights';
const DEEPEST = 32;

type Place = Pick<QueueSpec, 'parent' | 'weight' | 'impliedAncestors'>;

/** Reads a path such as `root/eng/prod` with weights such as `1/2/8`. Undefined if there is none, or it is bad. */
export function parseHierarchy(annotations: Fields, complain: Complain): Place | undefined {
  const [path, written] = [text(annotations[PATH]), text(annotations[WEIGHTS])];
  if (path === undefined) return undefined;
  const names = path.split('/').map((name) => name.trim());
  const weights = written?.split('/').map(Number) ?? [];
  if (!isName(path) || names.length > DEEPEST || names.includes('')) {
    complain(`${PATH} is ${quote(path)}, but must be a path such as root/eng/prod, of at most ${DEEPEST} names`);
    return undefined;
  }
  if (weights.length !== names.length || !weights.every((weight) => weight > 0 && weight < Infinity)) {
    complain(`${WEIGHTS} is ${quote(written)}, but must have a number above 0 for each name in ${quote(path)}`);
    return undefined;
  }

  const impliedAncestors: QueueSpec[] = [];
  // Volcano's webhook adds a `root` that is left out, and its scheduler raises each weight to 1.
  for (let level = names[0] === 'root' ? 1 : 0; level < names.length - 1; level++) {
    const above = impliedAncestors.at(-1);
    const name = `${above?.name ?? 'root'}/${names[level]}`;
    const weight = Math.max(1, weights[level]!);
    impliedAncestors.push({ ...unlimitedQueue(`volcanoQueue/${name}`, name), parent: above?.id, weight });
  }
  return { parent: impliedAncestors.at(-1)?.id, weight: Math.max(1, weights.at(-1)!), impliedAncestors };
}
