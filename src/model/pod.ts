// Reads a pod. This runs for every pod event, so whatever many pods have in common is shared, not rebuilt.
import { isLoneAndProtected } from './dialects/kai.js';
import { parseHandover, withCardRules } from './cards/request.js';
import { parseController } from './controller.js';
import { NEWEST_FEATURES } from './features.js';
import type { ApiObject } from './kinds.js';
import { labelsOf } from './labels.js';
import { readMarks } from './marks.js';
import { parseDeviceClaims, parseVolumes } from './pod-claims.js';
import { fields, type Fields, integer, list, NONE, text, time } from './raw.js';
import { parseRecord } from './record.js';
import { reportsResources } from './requests.js';
import { shapeOf, shapeProblem } from './shape.js';
import { parseEvictAfter, parseForecast, parseLifetime } from './time.js';
import type { Cause, Pod } from './types.js';

export function isFinished(pod: Pod): boolean {
  return pod.phase === 'Succeeded' || pod.phase === 'Failed';
}

export function isLive(pod: Pod): boolean {
  return pod.nodeName !== undefined && !pod.terminating && !isFinished(pod);
}

/** Whether the pod will give up its room without being evicted. */
export const canEnd = (pod: Pod): boolean => pod.canEnd || pod.terminating;

/** How long past its grace period a terminating pod is still expected to go. */
const OVERDUE_MS = 45_000;

/** When a terminating pod counts as stuck, as on a dead node or behind a finalizer. */
export const overdueAt = ({ goneBy = Infinity }: Pod): number => goneBy + OVERDUE_MS;

/** The pod read just before, which is usually a sibling. */
let latest: Pod | undefined;

/** `previous` is the last version with this UID. Its parts that have not changed keep their identity. */
export function parsePod(object: ApiObject, previous?: Pod, features = NEWEST_FEATURES): Pod {
  const { metadata } = object;
  const spec = fields(object.spec);
  const status = fields(object.status);
  const similar = previous ?? latest;
  const namespace = shared(text(metadata.namespace) ?? 'default', similar?.namespace);
  const uid = shared(metadata.uid ?? `${namespace}/${metadata.name}`, previous?.uid);
  const priority = integer(spec.priority) ?? 0;
  const generation = metadata.generation ?? 0;
  const labels = labelsOf(object, previous?.labels);
  const annotations = fields(metadata.annotations);
  const source = { namespace, labels, annotations, spec };
  const shape =
    previous && keepsShape(previous, generation, status) ? previous.shape : shapeOf(spec, status, source, features);
  const marks = readMarks(source, similar?.membership);
  const lifetime = parseLifetime(spec, annotations, similar?.lifetime);

  return (latest = {
    uid,
    namespace,
    name: shared(metadata.name, previous?.name),
    resourceVersion: metadata.resourceVersion ?? '',
    generation,
    createdAt: time(metadata.creationTimestamp) ?? 0,
    startedAt: time(status.startTime),
    labels,
    controller: parseController(metadata.ownerReferences, similar?.controller),
    ownerPodUid: text(fields(list(metadata.ownerReferences).find((owner) => fields(owner).kind === 'Pod')).uid),
    schedulerName: shared(text(spec.schedulerName) ?? 'default-scheduler', similar?.schedulerName),
    priority,
    mayPreempt: spec.preemptionPolicy !== 'Never',
    preemptible: marks.preemptible && (marks.membership !== undefined || !isLoneAndProtected(labels, priority)),
    canEnd: spec.restartPolicy === 'Never' || spec.restartPolicy === 'OnFailure',
    lifetime,
    // An edit cannot buy a running pod more time.
    evictAfter: spec.nodeName ? (previous?.evictAfter ?? parseEvictAfter(annotations, uid)) : undefined,
    forecast: parseForecast(annotations),
    gated: list(spec.schedulingGates).length > 0,
    gates: spec.schedulingGates ? list(spec.schedulingGates).map((gate) => text(fields(gate).name) ?? '') : NONE,
    nodeName: text(spec.nodeName),
    nominatedNodeName: text(status.nominatedNodeName),
    phase: parsePhase(status.phase),
    terminating: Boolean(metadata.deletionTimestamp),
    goneBy: time(metadata.deletionTimestamp),
    disruption: findCondition(status, 'DisruptionTarget', 'True'),
    unscheduled: findCondition(status, 'PodScheduled', 'False'),
    shape: withCardRules(shape, annotations),
    handover: spec.nodeName && shape.cards ? parseHandover(annotations, shape.cards, previous?.handover) : undefined,
    volumes: parseVolumes(spec, metadata.name),
    deviceClaims: parseDeviceClaims(spec, status),
    membership: marks.membership,
    queue: marks.queue,
    topology: marks.topology,
    record: parseRecord(annotations, uid),
    problem: shapeProblem(shape) ?? marks.problem ?? lifetime.problem,
  });
}

/** Of two equal strings, keeps the one that is already in memory. */
function shared(fresh: string, kept: string | undefined): string {
  return fresh === kept ? kept : fresh;
}

/**
 * The generation covers the spec, on servers that set it. A resize also shows in the status,
 * which it does not cover, and which only a bound pod has.
 */
function keepsShape(previous: Pod, generation: number, status: Fields): boolean {
  if (generation === 0 || generation !== previous.generation || previous.nodeName !== undefined) return false;
  // Annotations choose cards too, and do not move the generation.
  return !reportsResources(status) && previous.shape.cards?.sameNuma === undefined;
}

function findCondition(status: Fields, type: string, value: string): Cause | undefined {
  for (const item of list(status.conditions)) {
    const condition = fields(item);
    if (condition.type !== type || condition.status !== value) continue;
    return { reason: text(condition.reason) ?? '', message: text(condition.message) ?? '' };
  }
  return undefined;
}

function parsePhase(phase: unknown): Pod['phase'] {
  if (phase === 'Succeeded') return 'Succeeded';
  if (phase === 'Failed') return 'Failed';
  // `Unknown` means that the node has stopped reporting, and the pod may well be running.
  return phase === 'Running' || phase === 'Unknown' ? 'Running' : 'Pending';
}
