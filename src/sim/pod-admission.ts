// What the API server and its default admission plugins add to a new pod.
import type { ApiObject } from '../model/kinds.js';
import { isFields, type Fields } from '../model/raw.js';
import { extended, fieldsAt, fieldsList, Refusal, rememberLast } from './objects.js';
import type { Container, PodObject, PodSpec } from './objects.js';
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
  const given: PodSpec = fieldsAt(pod, 'spec');
  const spec: Record<string, unknown> = extended(given, {
    schedulerName: given.schedulerName || 'default-scheduler',
    restartPolicy: given.restartPolicy || 'Always',
  });
  if (given.containers) spec.containers = defaultContainers(given.containers, given.hostNetwork);
  if (given.initContainers) spec.initContainers = defaultInitContainers(given.initContainers, given.hostNetwork);
  if (given.priority === undefined) Object.assign(spec, priorityOf(given, store));
  // A pod with a UID comes from a cluster, whose RuntimeClass has been applied already.
  if (given.runtimeClassName && !pod.metadata.uid) Object.assign(spec, runtimeOf(given, given.runtimeClassName, store));
  const initial = given.schedulingGates?.length ? GATED : PENDING;
  const status = isFields(pod.status) ? (pod.status.phase ? pod.status : { ...initial, ...pod.status }) : initial;
  return extended(pod, { spec, status });
}

const defaultContainers = rememberLast(withContainerDefaults);
const defaultInitContainers = rememberLast(withContainerDefaults);

function withContainerDefaults(containers: readonly Container[], hostNetwork: unknown): readonly Container[] {
  if (!Array.isArray(containers)) return containers;
  return containers.map((container: Container) => {
    if (!isFields(container)) return container;
    const { resources, ports } = container;
    if (
      isFields(resources?.limits) &&
      Object.keys(resources.limits).some((name) => resources.requests?.[name] == null)
    ) {
      container = {
        ...container,
        resources: { ...resources, requests: { ...resources.limits, ...resources.requests } },
      };
    }
    if (hostNetwork === true && ports) {
      const opened = fieldsList(ports).map((port) => ({
        ...port,
        hostPort: Number(port.hostPort || port.containerPort),
      }));
      container = { ...container, ports: opened };
    }
    return container;
  });
}

function priorityOf({ priorityClassName: name, preemptionPolicy }: PodSpec, store: Store): Fields {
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

function runtimeOf(spec: PodSpec, name: string, store: Store): Fields {
  const found = store.get({ kind: 'runtimeClass', name });
  if (!found) throw new Refusal(403, `pod rejected: RuntimeClass "${name}" not found`);
  const { podFixed } = fieldsAt(found, 'overhead');
  const { nodeSelector, tolerations } = fieldsAt(found, 'scheduling');
  return {
    ...(isFields(podFixed) && { overhead: podFixed }),
    ...(isFields(nodeSelector) && { nodeSelector: { ...fieldsAt(spec, 'nodeSelector'), ...nodeSelector } }),
    ...(Array.isArray(tolerations) && { tolerations: [...fieldsList(spec.tolerations), ...fieldsList(tolerations)] }),
  };
}
