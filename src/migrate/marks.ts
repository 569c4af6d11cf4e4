import { type Difference, differs } from './finding.js';

// The labels and annotations of other schedulers that tutti does not act on as they do.

const NOT_READ = 'is not read';

const KNOWN: readonly (readonly [key: RegExp, blocks: boolean, difference: string])[] = [
  [/^volcano\.sh\/cooldown-time$/, false, `${NOT_READ}: to spare such pods, mark them volcano.sh/preemptable: "false"`],
  [/^(volcano\.sh\/)?sla-waiting-time$/, false, `${NOT_READ}: one holdAfter applies to every job`],
  [/^volcano\.sh\/revocable-zone$/, false, `${NOT_READ}: no pod is evicted by the time of day`],
  [/^volcano\.sh\/task-topology-/, false, `${NOT_READ}: use pod affinity, or a networkTopology`],
  [/^volcano\.sh\/jdb-/, false, `${NOT_READ}: a gang keeps its minimum, or goes whole`],
  [/^volcano\.sh\/numa-topology-policy$/, false, 'is left to the kubelet: tutti does not see NUMA nodes'],
  [/^kai\.scheduler\/node-pool$/, true, `${NOT_READ}: one tutti serves every node, so give the pods a nodeSelector`],
  [
    /^gang\.scheduling\.koordinator\.sh\/(mode|total-number)$/,
    false,
    'has no effect: a gang that waits holds no node, as in Strict',
  ],
  [
    /^scheduling\.koordinator\.sh\/reservation-affinity$/,
    true,
    `${NOT_READ}: Koordinator's Reservations are not supported`,
  ],
  [
    /^scheduling\.koordinator\.sh\/(resource-spec|numa-topology-spec|device-joint-allocate|device-allocate-hint)$/,
    true,
    `${NOT_READ}: tutti binds no CPUs or NUMA nodes, and allocates no RDMA devices`,
  ],
  [/^koordinator\.sh\/qosClass$/, false, `${NOT_READ} by the scheduler: LSR and LSE pods get no CPUs of their own`],
  [
    /^quota\.scheduling\.koordinator\.sh\/(tree-id|total-resource)$/,
    true,
    `${NOT_READ}: all quotas are one tree, over every node`,
  ],
];

const DIALECTS = /(^|\.)(volcano\.sh|kai\.scheduler|koordinator\.sh)\//;

/** Those that tutti reads as their scheduler does, and those that only controllers and node agents use. */
const UNCHANGED = new RegExp(
  [
    'volcano.sh/(job-.*|task-(spec|index|priority)|queue-name|queue-allocation-gate|preemptable|template-uid|partition-.*|hierarchy.*|nodegroup-.*)',
    'volcano.sh/(vgpu-.*|bind-.*|devices-to-allocate|group-min-member|createdByJob.*|cronjob-.*|qos-level)',
    'kai.scheduler/(queue|subgroup-name|task-priority|preemptibility|last-start-timestamp|top-owner-metadata|topology.*|stale-podgroup-timestamp)',
    'gang.scheduling.koordinator.sh/(name|min-available|waiting-time|groups|match-policy|network-topology-.*|timeout)',
    'quota.scheduling.koordinator.sh/(name|parent|is-parent|preemptible|allow-lent-resource|shared-weight|namespaces|runtime|.*request|.*used|allocated|guaranteed)',
    'scheduling.koordinator.sh/(device-allocated|disable-preemptible|resource-status)',
    'node.koordinator.sh/.*',
  ]
    .map((pattern) => `${pattern}$`)
    .join('|'),
);

export function differenceOfMark(key: string): Difference | undefined {
  const known = KNOWN.find(([pattern]) => pattern.test(key));
  if (known) return { subject: key, blocks: known[1], difference: known[2] };
  return DIALECTS.test(key) && !UNCHANGED.test(key) ? differs(key, NOT_READ) : undefined;
}
