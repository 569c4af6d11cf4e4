// What the API server and its default admission plugins add to a new pod.
import type { ApiObject } from '../model/kinds.js';
import { isJson, jsonAt, jsonList, Refusal, rememberLast } from './objects.js';
import type { Container, Json, PodObject, PodSpec } from './objects.js';
import type { Store } from './store.js';

const SYSTEM_PRIORITIES = new Map([
  ['system-cluster-critical', 2_000_000_000],
  ['system-node-critical', 2_000_001_000],
]);
const PENDING = { phase: 'Pending' };
const GATED = {
  phase: 'Pending',
  conditions: [{ type: 'PodScheduled', status: 'False', reason: 'SchedulingGated' }],
};

export function admitPod(pod: ApiObject, store: Store): PodObject {
  const given: PodSpec = jsonAt(pod, 'spec');
  const spec: Record<string, unknown> = { ...given };
  spec.schedulerName ||= 'default-scheduler';
  spec.restartPolicy ||= 'Always';
  if (given.containers) spec.containers = defaultContainers(given.containers, given.hostNetwork);
  if (given.initContainers) spec.initContainers = defaultInitContainers(given.initContainers, given.hostNetwork);
  // A pod with a UID comes from a cluster, where the rest has been done already.
  const isNew = !pod.metadata.uid;
  if (given.priority === undefined) Object.assign(spec, priorityOf(given, store));
  if (isNew && given.runtimeClassName) Object.assign(spec, runtimeOf(given, given.runtimeClassName, store));
  if (isNew && given.affinity) spec.affinity = withLabelKeys(given.affinity, pod.metadata.labels);
  const initial = given.schedulingGates?.length ? GATED : PENDING;
  const status = isJson(pod.status) ? (pod.status.phase ? pod.status : { ...initial, ...pod.status }) : initial;
  return { ...pod, spec, status };
}

const defaultContainers = rememberLast(withContainerDefaults);
const defaultInitContainers = rememberLast(withContainerDefaults);

function withContainerDefaults(containers: readonly Container[], hostNetwork: unknown): readonly Container[] {
  if (!Array.isArray(containers)) return containers;
  return containers.map((container: Container) => {
    if (!isJson(container)) return container;
    const { resources, ports } = container;
    if (isJson(resources?.limits) && Object.keys(resources.limits).some((name) => resources.requests?.[name] == null)) {
      container = {
        ...container,
        resources: { ...resources, requests: { ...resources.limits, ...resources.requests } },
      };
    }
    if (hostNetwork === true && ports) {
      const opened = jsonList(ports).map((port) => ({
        ...port,
        hostPort: Number(port.hostPort || port.containerPort),
      }));
      container = { ...container, ports: opened };
    }
    return container;
  });
}

function priorityOf({ priorityClassName: name, preemptionPolicy }: PodSpec, store: Store): Json {
  if (name && SYSTEM_PRIORITIES.has(name)) return { priority: SYSTEM_PRIORITIES.get(name) };
  const found = name
    ? store.get({ kind: 'priorityClass', name })
    : store.list('priorityClass').find(({ globalDefault }) => globalDefault === true);
  if (name && !found) throw new Refusal(403, `no PriorityClass with name ${name} was found`);
  if (!found) return { priority: 0 };
  return {
    priority: found.value,
    priorityClassName: found.metadata.name,
    preemptionPolicy: found.preemptionPolicy ?? preemptionPolicy ?? 'PreemptLowerPriority',
  };
}

function runtimeOf(spec: PodSpec, name: string, store: Store): Json {
  const found = store.get({ kind: 'runtimeClass', name });
  if (!found) throw new Refusal(403, `pod rejected: RuntimeClass "${name}" not found`);
  const { podFixed } = jsonAt(found, 'overhead');
  const { nodeSelector, tolerations } = jsonAt(found, 'scheduling');
  return {
    ...(isJson(podFixed) && { overhead: podFixed }),
    ...(isJson(nodeSelector) && { nodeSelector: { ...jsonAt(spec, 'nodeSelector'), ...nodeSelector } }),
    ...(Array.isArray(tolerations) && { tolerations: [...jsonList(spec.tolerations), ...jsonList(tolerations)] }),
  };
}

/** Writes the `matchLabelKeys` and `mismatchLabelKeys` of affinity terms into their selectors. */
const withLabelKeys = rememberLast((affinity: unknown, labels: Json | undefined): unknown => {
  const requirements = (keys: unknown, operator: string): Json[] =>
    (Array.isArray(keys) ? keys.map(String) : [])
      .filter((key) => labels && Object.hasOwn(labels, key))
      .map((key) => ({ key, operator, values: [labels![key]] }));
  const visit = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(visit);
    if (!isJson(value)) return value;
    const { labelSelector, matchLabelKeys, mismatchLabelKeys } = value;
    if (!isJson(labelSelector))
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, visit(item)]));
    const added = [...requirements(matchLabelKeys, 'In'), ...requirements(mismatchLabelKeys, 'NotIn')];
    if (added.length === 0) return value;
    const matchExpressions = [...jsonList(labelSelector.matchExpressions), ...added];
    return { ...value, labelSelector: { ...labelSelector, matchExpressions } };
  };
  return visit(affinity);
});
