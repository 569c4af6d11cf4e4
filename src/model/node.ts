import { isDeepStrictEqual } from 'node:util';
import type { CardSet } from './cards/card.js';
import { NODE_LOCK, readHamiCards } from './cards/hami.js';
import { readVolcanoCards } from './cards/volcano-vgpu.js';
import type { ApiObject } from './kinds.js';
import { labelsOf } from './labels.js';
import { GPU, parseResources, unitOf } from './quantity.js';
import { compact, fields, list, text, texts } from './raw.js';
import { parseUnavailableFrom } from './time.js';
import type { Node, Resources, Shape, Taint } from './types.js';

const NO_IMAGES: Node['images'] = new Map();

/** A resource whose amount cannot be read counts as one that the node lacks. */
export function parseNode(object: ApiObject): Node {
  const { name, uid = name } = object.metadata;
  const spec = fields(object.spec);
  const status = fields(object.status);
  const annotations = fields(object.metadata.annotations);
  const allocatable = parseResources(status.allocatable ?? status.capacity);
  const cards = readHamiCards(annotations, allocatable) ?? readVolcanoCards(annotations, allocatable);
  return {
    uid,
    name,
    labels: labelsOf(object),
    allocatable: countingCards(allocatable, cards),
    cards,
    lock: text(annotations[NODE_LOCK]),
    taints: compact(list(spec.taints).map(parseTaint)),
    unschedulable: spec.unschedulable === true,
    notReady: list(status.conditions).some((one) => fields(one).type === 'Ready' && fields(one).status !== 'True'),
    unavailableFrom: parseUnavailableFrom(annotations),
    declaredFeatures: texts(status.declaredFeatures),
    images: parseImages(status.images),
  };
}

/** A node with cards has as many GPUs as cards, whatever number of slots its device plugin offers. */
export function countingCards(allocatable: Resources, set: CardSet | undefined): Resources {
  if (!set) return allocatable;
  return new Map(allocatable).set(GPU, BigInt(set.cards.filter(({ mode }) => mode !== 'mig').length) * unitOf(GPU));
}

function parseTaint(value: unknown): Taint {
  const taint = fields(value);
  return { key: text(taint.key) ?? '', value: text(taint.value) ?? '', effect: text(taint.effect) ?? '' };
}

function parseImages(value: unknown): Node['images'] {
  if (list(value).length === 0) return NO_IMAGES;
  const sizes = new Map<string, number>();
  for (const { names, sizeBytes } of list(value).map(fields)) {
    for (const name of texts(names)) sizes.set(name, Math.max(0, Number(text(sizeBytes)) || 0));
  }
  return sizes;
}

/** Whether nothing that decides which pods fit differs. Heartbeats and images do not. */
export function sameNode(a: Node, b: Node): boolean {
  return (
    a.uid === b.uid &&
    a.name === b.name &&
    a.unschedulable === b.unschedulable &&
    Object.is(a.unavailableFrom, b.unavailableFrom) &&
    a.declaredFeatures.join() === b.declaredFeatures.join() &&
    a.taints.length === b.taints.length &&
    a.taints.every((taint, index) => sameTaint(taint, b.taints[index]!)) &&
    sameMap(a.labels, b.labels) &&
    sameMap(a.allocatable, b.allocatable) &&
    a.served?.join() === b.served?.join() &&
    isDeepStrictEqual(a.cards, b.cards)
  );
}

function sameTaint(a: Taint, b: Taint): boolean {
  return a.key === b.key && a.value === b.value && a.effect === b.effect;
}

export function sameMap<T>(a: ReadonlyMap<string, T>, b: ReadonlyMap<string, T>): boolean {
  if (a.size !== b.size) return false;
  for (const [key, value] of a) if (b.get(key) !== value) return false;
  return true;
}

const DOWN = /^node\.kubernetes\.io\/(not-ready|unreachable|out-of-service)$/;

/** Whether a node can take pods: it is neither cordoned nor dead. */
export const isUsable = ({ unschedulable, taints }: Node): boolean =>
  !unschedulable && !taints.some(({ key }) => key === 'node.kubernetes.io/unschedulable' || DOWN.test(key));

/** The latest time at which such a pod can start and be gone before maintenance. A drain leaves one that tolerates a cordon. */
export function lastStartOn({ unavailableFrom }: Node, { runMs = Infinity, tolerations }: Shape): number {
  if (unavailableFrom === undefined || tolerations.some(({ key }) => key === 'node.kubernetes.io/unschedulable'))
    return Infinity;
  return Number.isNaN(unavailableFrom) ? -Infinity : unavailableFrom - runMs;
}

/** Whether the pods on a node cannot be taken to be running. */
export const isDown = ({ notReady, taints }: Node): boolean => notReady || taints.some(({ key }) => DOWN.test(key));

/** These say how a node is doing, or that it is on its way out, so a new one would not have them. */
export const PASSING_TAINT =
  /^(node\.kubernetes\.io\/|node\.cloudprovider\.kubernetes\.io\/|karpenter\.sh\/disrupt)|ClusterAutoscaler$/;
