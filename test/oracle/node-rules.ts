// The rules that look at a node's labels, taints, ports and images.
import type { HostPort, NodeTerm, Pod } from '../../src/model/types.js';
import {
  type Filter,
  highest,
  matchesAnyTerm,
  matchesTerm,
  type Scorer,
  type State,
  sum,
  tolerates,
  toleratesNode,
  wantsNode,
} from './state.js';

const CORDON = { key: 'node.kubernetes.io/unschedulable', value: '', effect: 'NoSchedule' };
const MIB = 2 ** 20;

/** When every term names its nodes, the others are never looked at. */
export function namedNodes(_: State, { shape }: Pod): Filter {
  const lists = (term: NodeTerm): NodeTerm['fields'] => term.fields.filter(({ operator }) => operator === 'In');
  const terms = shape.nodeAffinity.required?.map(lists);
  if (!terms?.every((term) => term.length > 0)) return () => undefined;
  return ({ node }) =>
    terms.some((term) => term.every(({ values }) => values.includes(node.name)))
      ? undefined
      : ["node(s) didn't satisfy plugin(s) [NodeAffinity]"];
}

export function cordons(_: State, { shape }: Pod): Filter {
  return ({ node }) => (node.unschedulable && !tolerates(shape, CORDON) ? ['node(s) were unschedulable'] : undefined);
}

export function taints(_: State, { shape }: Pod): Filter {
  return ({ node }) => (toleratesNode(shape, node) ? undefined : ['node(s) had untolerated taint(s)']);
}

export function nodeAffinity({ profile }: State, { shape }: Pod): Filter {
  return ({ node }) => {
    if (!matchesAnyTerm(profile.addedAffinity?.required, node))
      return ["node(s) didn't match scheduler-enforced node affinity"];
    return wantsNode(shape, node) ? undefined : ["node(s) didn't match Pod's node affinity/selector"];
  };
}

function clash(a: HostPort, b: HostPort): boolean {
  return a.port === b.port && a.protocol === b.protocol && (a.ip === b.ip || [a.ip, b.ip].includes('0.0.0.0'));
}

export function ports(_: State, { shape }: Pod): Filter {
  return ({ pods }) =>
    shape.ports.some((wanted) => pods.some((other) => other.shape.ports.some((taken) => clash(wanted, taken))))
      ? ["node(s) didn't have free ports for the requested pod ports"]
      : undefined;
}

function percentOfHighest(values: readonly number[]): number[] {
  const most = highest(values);
  return values.map((value) => (most === 0 ? 0 : Math.floor((100 * value) / most)));
}

export const taintScore: Scorer = (_, { shape }, feasible) => {
  const untolerated = feasible.map(
    ({ node }) => node.taints.filter((taint) => taint.effect === 'PreferNoSchedule' && !tolerates(shape, taint)).length,
  );
  return percentOfHighest(untolerated).map((percent) => 100 - percent);
};

export const nodeAffinityScore: Scorer = ({ profile }, { shape }, feasible) => {
  const preferred = [...shape.nodeAffinity.preferred, ...(profile.addedAffinity?.preferred ?? [])];
  if (preferred.length === 0) return undefined;
  return percentOfHighest(
    feasible.map(({ node }) => sum(preferred.map(({ weight, term }) => (matchesTerm(term, node) ? weight : 0)))),
  );
};

export const imageScore: Scorer = ({ hosts }, { shape: { images } }, feasible) => {
  const shares = images.map((image) => hosts.filter(({ node }) => node.images.has(image)).length / hosts.length);
  const [low, high] = [23 * MIB, images.length * 1000 * MIB];
  return feasible.map(({ node }) => {
    const bytes = sum(images.map((image, index) => Math.floor((node.images.get(image) ?? 0) * shares[index]!)));
    return Math.floor((100 * (Math.min(Math.max(bytes, low), high) - low)) / (high - low));
  });
};
