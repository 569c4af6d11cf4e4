// Reads the parts of a pod that affect placement, once for all the pods that share them.
import { vgpuProblem } from './dialects/volcano.js';
import { InternTable, JsonMemo, keyOf } from './intern.js';
import { type RuleOwner, borrowedLabelKeys, parsePodAffinity, parseSpread } from './pod-rules.js';
import { type Fields, compact, fields, integer, list, text, withProblem } from './raw.js';
import { isResizeInfeasible, parseRequests } from './requests.js';
import { parseLabelMap, parseNodeAffinity, parseTolerations } from './selector.js';
import type { HostPort, Shape } from './types.js';

const shapes = new InternTable<Shape>();
const recentlySpelled = new JsonMemo<Shape>();
const problems = new WeakMap<Shape, string>();

export function shapeOf(spec: Fields, status: Fields, owner: RuleOwner): Shape {
  return recentlySpelled.get(spell(spec, status, owner), () => intern(spec, status, owner));
}

/** A bad value in the shape, or a hard constraint that cannot be evaluated. */
export function shapeProblem(shape: Shape): string | undefined {
  return problems.get(shape);
}

/** Everything that `intern` reads, as written: far cheaper to compare than to parse. */
function spell(spec: Fields, status: Fields, owner: RuleOwner): unknown[] {
  const parts: unknown[] = [spec.nodeSelector, spec.affinity, spec.topologySpreadConstraints];
  parts.push(spec.overhead, spec.resources, spec.hostNetwork);
  for (const toleration of list(spec.tolerations)) {
    const { key, operator, value, effect } = fields(toleration);
    parts.push(key, operator, value, effect);
  }
  spellContainers(parts, spec.initContainers, status.initContainerStatuses);
  spellContainers(parts, spec.containers, status.containerStatuses);
  parts.push(isResizeInfeasible(status));

  const { podAffinity, podAntiAffinity } = fields(spec.affinity);
  if (podAffinity || podAntiAffinity || spec.topologySpreadConstraints) {
    parts.push(
      owner.namespace,
      borrowedLabelKeys(spec).map((key) => owner.labels.get(key)),
    );
  }
  return parts;
}

function spellContainers(parts: unknown[], containers: unknown, statuses: unknown): void {
  // Names matter only for pairing containers with their statuses.
  const started = list(statuses).length > 0;
  const section: unknown[] = [list(containers).length];
  for (const container of list(containers)) {
    const { name, image, resources, ports, restartPolicy } = fields(container);
    section.push(started && name, image, resources, ports, restartPolicy);
  }
  for (const status of list(statuses)) {
    const { name, resources, allocatedResources } = fields(status);
    section.push(name, resources, allocatedResources);
  }
  parts.push(section);
}

function intern(spec: Fields, status: Fields, owner: RuleOwner): Shape {
  const parsed = withProblem((complain): Shape => {
    const affinity = fields(spec.affinity);
    const { requests, scored } = parseRequests(spec, status, complain);
    const unsupported = vgpuProblem(requests);
    if (unsupported) complain(unsupported);
    const nodeRules = {
      nodeSelector: parseLabelMap(spec.nodeSelector),
      nodeAffinity: parseNodeAffinity(affinity.nodeAffinity, complain),
      tolerations: parseTolerations(spec.tolerations),
    };
    return {
      requests,
      scored,
      nodeRulesKey: keyOf(nodeRules),
      ...nodeRules,
      ports: parsePorts(spec),
      podAffinity: parsePodAffinity(affinity, owner, complain),
      spread: parseSpread(spec.topologySpreadConstraints, owner, complain),
      images: [...list(spec.initContainers), ...list(spec.containers)].map(parseImage),
    };
  });
  const key = keyOf({ ...parsed, nodeRulesKey: undefined });
  const known = shapes.get(key);
  if (known) return known;
  const { problem, ...shape } = parsed;
  if (problem) problems.set(shape, problem);
  return shapes.add(key, shape);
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
