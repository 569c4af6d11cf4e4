// Reads the parts of a pod that affect placement, once for all the pods that share them.
import { parseCardRequest } from './cards/request.js';
import { neededNodeFeatures } from './declared-features.js';
import { vgpuProblem } from './dialects/volcano.js';
import type { Features } from './features.js';
import { InternTable, JsonMemo, keyOf } from './intern.js';
import { borrowedLabelKeys, parsePodAffinity, parseSpread, type RuleOwner } from './pod-rules.js';
import { compact, type Complain, fields, type Fields, integer, list, text, withProblem } from './raw.js';
import { isResizeInfeasible, parseRequests } from './requests.js';
import { parseNodeConstraints } from './selector.js';
import type { HostPort, Shape } from './types.js';

type Size = Pick<Shape, 'requests' | 'scored' | 'cards'>;
type Rules = Omit<Shape, keyof Size>;

/** Half of a shape. Pods of many sizes often have the same rules, so each half is read and shared on its own. */
interface Half<T> {
  readonly parsed: T;
  readonly problem: string | undefined;
  readonly key: string;
}

const shapes = new InternTable<Shape>();
const recentSizes = new JsonMemo<Half<Size>>();
const recentRules = new JsonMemo<Half<Rules>>();
const problems = new WeakMap<Shape, string>();
let last: { size: Half<Size>; rules: Half<Rules>; shape: Shape } | undefined;

export function shapeOf(spec: Fields, status: Fields, owner: RuleOwner, features: Features): Shape {
  const size = recentSizes.get(spellSize(spec, status, features), () =>
    half((complain) => parseSize(spec, status, features, complain)),
  );
  const rules = recentRules.get(spellRules(spec, owner, features), () =>
    half((complain) => parseRules(spec, owner, features, complain)),
  );
  if (last?.size !== size || last.rules !== rules) last = { size, rules, shape: intern(size, rules) };
  return last.shape;
}

/** A bad value in the shape, or a hard constraint that cannot be evaluated. */
export function shapeProblem(shape: Shape): string | undefined {
  return problems.get(shape);
}

function half<T extends object>(parse: (complain: Complain) => T): Half<T> {
  const { parsed, problem } = withProblem((complain) => ({ parsed: parse(complain) }));
  return { parsed, problem, key: keyOf([{ ...parsed, nodeRulesKey: undefined }, problem]) };
}

function intern(size: Half<Size>, rules: Half<Rules>): Shape {
  const key = size.key + rules.key;
  const known = shapes.get(key);
  if (known) return known;
  const shape = {
    requests: size.parsed.requests,
    scored: size.parsed.scored,
    cards: size.parsed.cards,
    ...rules.parsed,
  };
  const problem = size.problem ?? rules.problem;
  if (problem) problems.set(shape, problem);
  return shapes.add(key, shape);
}

/** Everything that `parseSize` reads, as written: far cheaper to compare than to parse. */
function spellSize(spec: Fields, status: Fields, features: Features): unknown[] {
  return [
    features.podTotals,
    status.resources,
    status.allocatedResources,
    status.nodeAllocatableResourceClaimStatuses,
    spec.overhead,
    spec.resources,
    isResizeInfeasible(status),
    spellContainers(spec.initContainers, status.initContainerStatuses),
    spellContainers(spec.containers, status.containerStatuses),
  ];
}

function spellContainers(containers: unknown, statuses: unknown): unknown[] {
  // Names matter only for pairing containers with their statuses.
  const started = list(statuses).length > 0;
  const parts: unknown[] = [list(containers).length];
  for (const container of list(containers)) {
    const { name, resources, restartPolicy } = fields(container);
    parts.push(started && name, resources, restartPolicy);
  }
  for (const status of list(statuses)) {
    const { name, resources, allocatedResources } = fields(status);
    parts.push(name, resources, allocatedResources);
  }
  return parts;
}

function parseSize(spec: Fields, status: Fields, features: Features, complain: Complain): Size {
  const size = parseRequests(spec, status, features, complain);
  const unsupported = vgpuProblem(size.requests);
  if (unsupported) complain(unsupported);
  return { ...size, cards: parseCardRequest(spec, size.requests, complain) };
}

/** Everything that `parseRules` reads, as written. */
function spellRules(spec: Fields, owner: RuleOwner, features: Features): unknown[] {
  const parts: unknown[] = [spec.nodeSelector, spec.affinity, spec.topologySpreadConstraints, spec.hostNetwork];
  for (const containers of [list(spec.initContainers), list(spec.containers)]) {
    parts.push(containers.length);
    for (const container of containers) {
      const { image, ports, restartPolicy } = fields(container);
      parts.push(image, ports, restartPolicy);
    }
  }
  parts.push(neededNodeFeatures(spec), list(spec.tolerations).length);
  for (const toleration of list(spec.tolerations)) {
    const { key, operator, value, effect } = fields(toleration);
    parts.push(key, operator, value, effect);
  }

  const { podAffinity, podAntiAffinity } = fields(spec.affinity);
  if (podAffinity || podAntiAffinity || spec.topologySpreadConstraints) {
    parts.push(
      features.emptySpreadSelector,
      owner.namespace,
      borrowedLabelKeys(spec).map((key) => owner.labels.get(key)),
    );
  }
  return parts;
}

function parseRules(spec: Fields, owner: RuleOwner, features: Features, complain: Complain): Rules {
  return {
    ...parseNodeConstraints(spec, complain),
    ports: parsePorts(spec),
    podAffinity: parsePodAffinity(fields(spec.affinity), owner, complain),
    spread: parseSpread(spec.topologySpreadConstraints, owner, features, complain),
    images: [...list(spec.initContainers), ...list(spec.containers)].map(parseImage),
  };
}

function parsePorts(spec: Fields): readonly HostPort[] {
  const sidecars = list(spec.initContainers).filter((container) => fields(container).restartPolicy === 'Always');
  const ports = [...sidecars, ...list(spec.containers)]
    .flatMap((container) => list(fields(container).ports).map(fields))
    .map(({ protocol, hostPort, containerPort, hostIP }) => ({
      protocol: text(protocol) ?? 'TCP',
      port: integer(hostPort) || (spec.hostNetwork === true ? (integer(containerPort) ?? 0) : 0),
      ip: text(hostIP) ?? '0.0.0.0',
    }));
  return compact(ports.filter(({ port }) => port > 0));
}

function parseImage(container: unknown): string {
  const image = text(fields(container).image) ?? '';
  return image.lastIndexOf(':') > image.lastIndexOf('/') ? image : `${image}:latest`;
}
