// Which plugins a profile runs, and with what weights, by kube-scheduler's rules for merging the lists.
import { defaultProfile, FILTERS, type Profile, type Scorer } from '../../model/settings.js';
import { nearest } from '../nearest.js';
import { distinct, fields, integer, list, text, type Place, type Read } from './readers.js';

const POINTS = [
  'preEnqueue',
  'queueSort',
  'preFilter',
  'filter',
  'postFilter',
  'preScore',
  'score',
  'reserve',
  'permit',
  'preBind',
  'bind',
  'postBind',
  'placementGenerate',
  'placementFeasible',
  'placementScore',
  'podGroupPostFilter',
] as const;
type Point = (typeof POINTS)[number];

const FILTER: Point[] = ['preFilter', 'filter'];
const POST_FILTER: Point[] = ['postFilter', 'podGroupPostFilter'];
const SCORE: Point[] = ['preScore', 'score'];

/** The extension points of each plugin that is on by default. */
const DEFAULT_PLUGINS: Record<string, Point[]> = {
  SchedulingGates: ['preEnqueue'],
  PrioritySort: ['queueSort'],
  NodeUnschedulable: FILTER,
  NodeName: FILTER,
  TaintToleration: [...FILTER, ...SCORE],
  NodeAffinity: [...FILTER, ...SCORE],
  NodePorts: FILTER,
  NodeResourcesFit: [...FILTER, ...SCORE, 'placementScore'],
  VolumeRestrictions: FILTER,
  NodeVolumeLimits: FILTER,
  VolumeBinding: [...FILTER, ...SCORE, 'reserve', 'preBind'],
  VolumeZone: FILTER,
  PodTopologySpread: [...FILTER, ...SCORE],
  InterPodAffinity: [...FILTER, ...SCORE],
  DynamicResources: ['preEnqueue', ...FILTER, ...POST_FILTER, 'score', 'reserve', 'preBind'],
  DefaultPreemption: ['preEnqueue', ...POST_FILTER],
  NodeResourcesBalancedAllocation: SCORE,
  ImageLocality: ['score'],
  DefaultBinder: ['bind'],
  NodeDeclaredFeatures: FILTER,
};

/** Enabling one of these changes nothing. Their points vary between releases, so any is accepted. */
const OTHER_PLUGINS = [
  'Coscheduling',
  'CapacityScheduling',
  'GangScheduling',
  'TopologyPlacementGenerator',
  'PodGroupPodsCount',
  'DeferredPodScheduling',
  'Tutti',
];

const PLUGINS = new Map<string, readonly Point[]>([
  ...Object.entries(DEFAULT_PLUGINS),
  ...OTHER_PLUGINS.map((name) => [name, POINTS] as const),
]);

export const isPlugin = (name: string): boolean => PLUGINS.has(name);
export const unknownPlugin = (name: string): string =>
  `unknown plugin "${name}"; ${nearest(name, [...PLUGINS.keys()])}`;

const entry = fields({ name: text, weight: integer(0) }, 'name');
const pluginSet = fields({ enabled: distinct(entry, ({ name }) => name), disabled: list(entry) });
type Entry = Read<typeof entry>;
type PluginSet = Read<typeof pluginSet>;
type PluginSets = Partial<Record<Point | 'multiPoint', PluginSet>>;

const pluginSets = fields(Object.fromEntries(['multiPoint', ...POINTS].map((point) => [point, pluginSet])));

function checkNames(sets: PluginSets, place: Place): void {
  for (const [point, { enabled, disabled }] of Object.entries(sets)) {
    enabled?.forEach(({ name }, index) => {
      const here = place.at(point, 'enabled', index);
      const points = PLUGINS.get(name);
      if (!points) throw here.error(unknownPlugin(name));
      if (point !== 'multiPoint' && !points.includes(point as Point))
        throw here.error(`"${name}" is not a ${point} plugin; it extends ${points.join(', ')}`);
    });
    // kube-scheduler lets these pass, and old files disable plugins that have since been removed.
    disabled?.forEach(({ name }, index) => {
      if (name !== '*' && !isPlugin(name)) place.at(point, 'disabled', index).noEffect(unknownPlugin(name));
    });
  }
}

/** An entry under `enabled` replaces the inherited one whole, weight included. */
function merge(inherited: readonly Entry[], { enabled = [], disabled = [] }: PluginSet = {}): Entry[] {
  const dropped = new Set([...enabled, ...disabled].map(({ name }) => name));
  return [...inherited.filter(({ name }) => !dropped.has('*') && !dropped.has(name)), ...enabled];
}

export interface Plugins extends Pick<Profile, 'filters' | 'weights'> {
  /** Whether a plugin that evicts pods is on. */
  readonly evicts: boolean;
}

export function readPlugins(value: unknown, place: Place): Plugins {
  const sets: PluginSets = pluginSets(value, place);
  checkNames(sets, place);

  const weights: Record<string, number> = { ...defaultProfile().weights };
  const defaults = Object.keys(DEFAULT_PLUGINS).map((name) => ({ name, weight: weights[name] }));
  const everywhere = merge(defaults, sets.multiPoint);
  const find = (point: Point, wanted: string): Entry | undefined =>
    merge(everywhere, sets[point]).find(({ name }) => name === wanted);

  if (!find('bind', 'DefaultBinder')) throw place.at('bind').error('needs DefaultBinder, the only bind plugin');
  for (const scorer of Object.keys(weights)) {
    const found = find('score', scorer);
    weights[scorer] = found ? found.weight || 1 : 0;
  }
  return {
    filters: new Set(FILTERS.filter((name) => find(name === 'SchedulingGates' ? 'preEnqueue' : 'filter', name))),
    weights: weights as Record<Scorer, number>,
    evicts: ['DefaultPreemption', 'CapacityScheduling'].some((name) => find('postFilter', name)),
  };
}
