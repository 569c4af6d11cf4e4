// A scenario's nodes and jobs as API objects.
import { hamiNode, share } from '../support/cards.js';
import { gang, HOSTNAME, node, object, pod, ZONE } from '../support/objects.js';
import { SHARE_PERCENT, SHARES_PER_CARD } from './cards.js';

export function nodeManifest({ name, room: { cpu, gpu, pods }, zone, tainted, hasCards }) {
  const spec = tainted ? { taints: [{ key: 'reserved', effect: 'NoSchedule' }] } : {};
  const options = { cpu, gpu, resources: { pods }, labels: { [ZONE]: zone }, spec };
  return hasCards ? hamiNode(name, gpu / SHARES_PER_CARD, options) : node(name, options);
}

/** Queues limit cpu only. */
export const queueManifest = ({ name, cap, deserved, sharesGpus, weight }) =>
  object('volcanoQueue', name, {
    spec: {
      weight,
      capability: { cpu: `${cap}` },
      ...(deserved && { deserved: { cpu: `${deserved}`, ...(sharesGpus && { 'nvidia.com/gpu': `${deserved}` }) } }),
    },
  });

function gangOf({
  name,
  namespace,
  dialect,
  minimum,
  links,
  next,
  follows,
  promised,
  admittedFor,
  needsHead,
  timeoutSeconds,
  queue,
}) {
  const spec = {
    ...((promised ?? admittedFor) && { minResources: { cpu: `${promised ?? admittedFor}` } }),
    ...(queue && dialect === 'volcano' && { queue: queue.name }),
    ...(needsHead && { minTaskMember: { head: 1 } }),
    ...(timeoutSeconds &&
      ['plugins', 'koordinatorGroup'].includes(dialect) && { scheduleTimeoutSeconds: timeoutSeconds }),
  };
  const partners = next ? [next] : links;
  const named = follows ? [...(partners ?? []), `${follows.namespace}/${follows.name}`] : partners;
  return gang(name, 0, { dialect, namespace, minimum, links: named, group: { spec } });
}

/** Undefined unless the job's dialect has a PodGroup. */
export const groupManifest = (job) => job.dialect && gangOf(job).group;

export function podManifest(job, index, suffix, claim?) {
  const { asks, zone, tolerant, hostPort, apart, memory, shares } = job.shapes[index];
  const term = (topologyKey: string, matchLabels: object): object => ({ topologyKey, labelSelector: { matchLabels } });
  const terms = [apart && term(HOSTNAME, { job: job.name }), job.shuns && term(ZONE, { job: job.shuns.name })].filter(
    Boolean,
  );
  const spread = job.spread && term(job.spread === 'zone' ? ZONE : HOSTNAME, { spread: job.name });
  const options = {
    namespace: job.namespace,
    cpu: asks.cpu,
    gpu: asks.gpu || undefined,
    ...(shares && share(SHARE_PERCENT)),
    memory,
    labels: {
      job: job.name,
      index: `${index}`,
      spread: (job.joins ?? job).name,
      ...(claim && { claim }),
      ...(job.promised && { 'spark-role': index === 0 ? 'driver' : 'executor' }),
    },
    annotations: {
      ...(job.needsHead && { 'volcano.sh/task-spec': index === 0 ? 'head' : 'worker' }),
      ...(job.queue && { 'scheduling.volcano.sh/queue-name': job.queue.name }),
      ...(job.limit?.isDeadline === false && { 'tutti.scheduler/time-limit': `${job.limit.seconds}s` }),
      ...(job.oneZone && { 'kueue.x-k8s.io/podset-required-topology': ZONE }),
    },
    ownerReferences: [{ apiVersion: 'example.com/v1', kind: 'Owner', name: job.name, uid: job.name, controller: true }],
    spec: {
      priority: job.priority,
      ...(job.polite && { preemptionPolicy: 'Never' }),
      ...(asks.device && { resourceClaims: [{ name: 'gpus', resourceClaimName: claim }] }),
      ...(asks.volume && { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: claim } }] }),
      ...(job.limit?.isDeadline && { activeDeadlineSeconds: job.limit.seconds }),
      restartPolicy: job.finite ? 'Never' : 'Always',
      terminationGracePeriodSeconds: job.graceSeconds,
      ...(zone && { nodeSelector: { [ZONE]: zone } }),
      ...(tolerant && { tolerations: [{ key: 'reserved', operator: 'Exists' }] }),
      ...(terms.length > 0 && {
        affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: terms } },
      }),
      ...(spread && { topologySpreadConstraints: [{ ...spread, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' }] }),
      ...(job.foreign && { schedulerName: 'other' }),
    },
  };
  const manifest = job.dialect ? gangOf(job).member(suffix, options) : pod(`${job.name}-${suffix}`, options);
  if (hostPort) manifest.spec.containers[0].ports = [{ containerPort: 80, hostPort: 80 }];
  return manifest;
}
