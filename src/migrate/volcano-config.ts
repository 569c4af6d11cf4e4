import yaml from 'js-yaml';
import { parseDuration } from '../model/duration.js';
import type { ApiObject } from '../model/kinds.js';
import { parseQueue } from '../model/queue.js';
import { commaList, type Fields, fields, integer, list, text } from '../model/raw.js';
import { describeOrigin } from '../sim/input/manifests.js';
import { VOLCANO_CONFIG_KEY } from '../sim/input/slim.js';
import { blocks, type Difference, differs, type Findings } from './finding.js';

// Volcano's actions and plugins, as a profile of tutti's.

/** The part of the chart's values that describes the profile. */
export interface ProfileValues {
  readonly settings: Record<string, unknown>;
  plugins?: Fields;
  pluginConfig?: Fields[];
}

const ACTIONS = ['enqueue', 'allocate', 'backfill', 'preempt', 'gangpreempt', 'reclaim', 'gangreclaim'];
const SAME = [
  'priority',
  'gang',
  'conformance',
  'predicates',
  'proportion',
  'capacity',
  'nodeorder',
  'nodegroup',
  'network-topology-aware',
];

const DIFFERENT: Record<string, string> = {
  drf: 'orders queues here, and not the jobs within one: those go by priority and then by age',
  overcommit: "is not applied: a group is admitted whenever its queue's caps allow, so that autoscalers see its pods",
  binpack: 'is matched by scoringStrategy and packing, which score nodes alike but not identically',
  deviceshare:
    'is built in for vGPU, and follows packing. The older gpu-memory and gpu-number resources are not supported',
  sla: 'becomes holdAfter: an overdue job has room held for it, but keeps its place in line',
  pdb: 'is always on, but a budget is broken when no other victims will do',
  cdp: 'is not applied: to spare pods, mark them volcano.sh/preemptable: "false"',
  resourcequota: 'is not applied: a group is admitted whatever its ResourceQuota has left',
  usage: 'is not applied: nodes are scored by requests, and not by measured load',
  rescheduling: 'is not applied: no running pod is moved',
  'task-topology': 'is not applied: use pod affinity, or a networkTopology',
  'numa-aware': 'is not applied: a pod that requires a NUMA policy waits',
  'resource-strategy-fit': 'is not carried over: set the scoringStrategy of NodeResourcesFit',
};

const ALWAYS_ON: readonly (readonly [plugins: string[], rule: string])[] = [
  [['gang'], 'every PodGroup starts whole or not at all'],
  [['priority'], 'jobs go in order of priority'],
  [['predicates'], 'selectors, affinity and taints are enforced'],
  [['proportion', 'capacity'], "queues' caps and shares are enforced"],
];

const BLOCKING: Record<string, string> = {
  tdm: 'is not supported: revocable nodes would be open to every pod, at all hours',
  extender: "is not supported: tutti calls only extenders that speak kube-scheduler's protocol",
};

/** nodeorder's arguments, with their defaults and the plugins that they weigh. */
const WEIGHTS = [
  ['nodeaffinity', 2, 'NodeAffinity'],
  ['podaffinity', 2, 'InterPodAffinity'],
  ['tainttoleration', 3, 'TaintToleration'],
  ['imagelocality', 1, 'ImageLocality'],
  ['podtopologyspread', 2, 'PodTopologySpread'],
  ['balancedresource', 1, 'NodeResourcesBalancedAllocation'],
] as const;

const weightIn = (args: Fields | undefined, key: string, usual: number): number =>
  args ? Math.max(0, Math.min(100, integer(Number(args[key] ?? usual)) ?? usual)) : 0;

function parseConfig(configMap: ApiObject): Fields {
  try {
    return fields(yaml.load(String(fields(configMap.data)[VOLCANO_CONFIG_KEY])));
  } catch (cause) {
    throw new Error(
      `${describeOrigin(configMap)}: ${VOLCANO_CONFIG_KEY} is not YAML: ${(cause as yaml.YAMLException).reason}`,
      { cause },
    );
  }
}

/** `groups` and `queues` are Volcano's, which its configuration affects. */
export function readVolcanoConfig(
  configMap: ApiObject,
  { groups, queues }: Record<'groups' | 'queues', readonly ApiObject[]>,
  findings: Findings,
): ProfileValues {
  const config = parseConfig(configMap);
  const add = (difference: Difference, objects = groups.length > 0 ? groups : [configMap]): void =>
    findings.add(difference, objects);
  const actions = commaList(config.actions) ?? ['enqueue', 'allocate', 'backfill'];
  for (const action of actions.filter((one) => !ACTIONS.includes(one)))
    add(differs(`action ${action}`, 'has no counterpart'));
  if (!actions.includes('enqueue'))
    add(differs('action enqueue', "cannot be left out: a group is admitted only within its queue's caps"));

  const plugins = new Map<string, Fields>();
  for (const { name: written, arguments: args, ...switches } of list(config.tiers).flatMap((tier) =>
    list(fields(tier).plugins).map(fields),
  )) {
    const name = String(written);
    plugins.set(name, fields(args));
    if (Object.hasOwn(DIFFERENT, name)) add(differs(`plugin ${name}`, DIFFERENT[name]!));
    else if (!SAME.includes(name))
      add(
        blocks(
          `plugin ${name}`,
          Object.hasOwn(BLOCKING, name) ? BLOCKING[name]! : 'is unknown, and tutti cannot load Go plugins',
        ),
      );
    const off = [...Object.entries(switches), ...Object.entries(fields(args))].filter(([, value]) => value === false);
    // Volcano's own chart turns these two off, which only leaves the choice of victims to the other plugins.
    for (const [key] of off.filter(([key]) => !(key === 'enablePreemptable' && (name === 'gang' || name === 'drf'))))
      if (name !== 'deviceshare') add(differs(`plugin ${name}: ${key}: false`, 'is not carried over'));
  }
  for (const { name, arguments: args } of list(config.configurations).map(fields))
    for (const key of Object.keys(fields(args))) add(differs(`action ${String(name)}: ${key}`, 'is not carried over'));
  for (const [names, rule] of ALWAYS_ON)
    if (!names.some((name) => plugins.has(name)))
      add(differs(`plugin ${names.join(' or ')}`, `cannot be left out: ${rule}`));
  const deserving = queues.filter((queue) => parseQueue('volcanoQueue', queue).deserved.size > 0);
  if (plugins.has('proportion') && deserving.length > 0)
    add(differs('Queue spec.deserved', 'is used in place of the weight, where proportion ignores it'), deserving);

  const holdAfter = text(plugins.get('sla')?.['sla-waiting-time']);
  const settings = {
    preemption: actions.some((action) => action.endsWith('preempt')),
    reclaim: actions.some((action) => action.endsWith('reclaim')),
    ...(holdAfter && parseDuration(holdAfter) && { holdAfter }),
  };
  return { settings, ...scoringOf(plugins.get('nodeorder'), plugins.get('binpack')) };
}

function scoringOf(nodeorder: Fields | undefined, binpack: Fields | undefined): Omit<ProfileValues, 'settings'> {
  const changed = WEIGHTS.flatMap(([argument, usual, name]) => {
    const weight = weightIn(nodeorder, `${argument}.weight`, usual);
    return nodeorder && weight !== usual ? { name, weight } : [];
  });
  const packs = weightIn(binpack, 'binpack.weight', 1) + weightIn(nodeorder, 'mostrequested.weight', 0);
  const lead = packs - weightIn(nodeorder, 'leastrequested.weight', 1);
  const enabled = [
    ...changed.filter(({ weight }) => weight > 0),
    ...(Math.abs(lead) > 1 ? [{ name: 'NodeResourcesFit', weight: Math.abs(lead) }] : []),
  ];
  const disabled = changed.flatMap(({ name, weight }) => (weight === 0 ? { name } : []));
  const resources = [
    ...['cpu', 'memory'].map((name) => ({ name, weight: weightIn(binpack ?? {}, `binpack.${name}`, 1) })),
    ...(commaList(binpack?.['binpack.resources']) ?? []).map((name) => ({
      name,
      weight: weightIn(binpack, `binpack.resources.${name}`, 1),
    })),
  ].filter(({ weight }) => weight > 0);
  return {
    ...(enabled.length + disabled.length > 0 && {
      plugins: { score: { ...(enabled.length > 0 && { enabled }), ...(disabled.length > 0 && { disabled }) } },
    }),
    ...(lead > 0 && {
      pluginConfig: [{ name: 'NodeResourcesFit', args: { scoringStrategy: { type: 'MostAllocated', resources } } }],
    }),
  };
}
