// Each plugin's `args`, as the fields of a profile that they set.
import { parseNodeAffinity } from '../../model/selector.js';
import { defaultProfile, type Profile, type ScoringStrategy } from '../../model/settings.js';
import type { SpreadRule } from '../../model/types.js';
import { anything, distinct, duration, fields, flag, ignored, integer, list, oneOf, text } from './readers.js';
import type { Reader } from './readers.js';

const TYPE_META = { apiVersion: text, kind: text };
const namesOf = (entries: readonly { name: string }[]): string[] => entries.map(({ name }) => name);

const shape: Reader<ScoringStrategy['shape']> = (value, place) => {
  const given = list(fields({ utilization: integer(0, 100), score: integer(0, 10) }))(value, place);
  const points = given.map(({ utilization = 0, score = 0 }) => ({ utilization, score }));
  const fall = points.findIndex(({ utilization }, index) => utilization <= (points[index - 1]?.utilization ?? -1));
  if (fall >= 0) throw place.at(fall, 'utilization').error('must be greater than the one before it');
  return points;
};

const strategy: Reader<ScoringStrategy> = (value, place) => {
  const { type, resources, requestedToCapacityRatio } = fields({
    type: oneOf('LeastAllocated', 'MostAllocated', 'RequestedToCapacityRatio'),
    resources: list(fields({ name: text, weight: integer(0, 100) }, 'name')),
    requestedToCapacityRatio: fields({ shape }),
  })(value, place);
  const points = requestedToCapacityRatio?.shape ?? [];
  if (type === 'RequestedToCapacityRatio' && points.length === 0)
    throw place.at('requestedToCapacityRatio', 'shape').error('needs at least one point');
  const usual = defaultProfile().strategy;
  return {
    type: type ?? usual.type,
    resources: resources?.length
      ? resources.map(({ name, weight }) => ({ name, weight: weight || 1 }))
      : usual.resources,
    shape: points,
  };
};

const resourceGroup: Reader<string> = (value, place) => {
  const group = text(value, place);
  if (group.includes('/')) throw place.error(`must be the part of a resource's name before the "/", not "${group}"`);
  return group;
};

const requirements = list(
  fields(
    { key: text, operator: oneOf('In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt'), values: list(text) },
    'key',
    'operator',
  ),
);

/** In a pod, an invalid term matches no node. Here it would do that to every pod, so it is an error. */
const nodeTerm: Reader<object> = (value, place) => {
  const term = fields({ matchExpressions: requirements, matchFields: requirements })(value, place);
  const preference = { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: term }] };
  if (Object.values(term).flat().length > 0 && parseNodeAffinity(preference).preferred.length === 0)
    throw place.error('has a requirement whose key or values do not suit its operator');
  return term;
};

const addedAffinity: Reader<Profile['addedAffinity']> = (value, place) => {
  const checked = fields({
    requiredDuringSchedulingIgnoredDuringExecution: fields({ nodeSelectorTerms: list(nodeTerm) }),
    preferredDuringSchedulingIgnoredDuringExecution: list(fields({ weight: integer(0), preference: nodeTerm })),
  })(value, place);
  return parseNodeAffinity(checked);
};

const spreadRule: Reader<SpreadRule> = (value, place) => {
  const policy = oneOf('Honor', 'Ignore');
  const rule = fields(
    {
      maxSkew: integer(1),
      topologyKey: text,
      whenUnsatisfiable: oneOf('DoNotSchedule', 'ScheduleAnyway'),
      minDomains: integer(1),
      nodeAffinityPolicy: policy,
      nodeTaintsPolicy: policy,
      labelSelector: anything,
      matchLabelKeys: ignored(list(text), "the selector comes from each pod's Services and controller"),
    },
    'maxSkew',
    'topologyKey',
    'whenUnsatisfiable',
  )(value, place);
  if (rule.labelSelector) throw place.at('labelSelector').error('must not be set: it is worked out for each pod');
  return {
    topologyKey: rule.topologyKey,
    maxSkew: rule.maxSkew,
    hard: rule.whenUnsatisfiable === 'DoNotSchedule',
    minDomains: rule.minDomains ?? 1,
    honorsAffinity: rule.nodeAffinityPolicy !== 'Ignore',
    honorsTaints: rule.nodeTaintsPolicy === 'Honor',
  };
};

const packing: Reader<Profile['packing']> = (value, place) => {
  if (typeof value === 'boolean') return value ? 'all' : 'none';
  return oneOf('all', 'gangs', 'none')(value, place);
};

/** A field that comes back undefined keeps its default. */
export const PLUGIN_ARGS: Readonly<Record<string, Reader<Partial<Profile>>>> = {
  NodeResourcesFit(value, place) {
    const { scoringStrategy, ignoredResources, ignoredResourceGroups } = fields({
      ...TYPE_META,
      scoringStrategy: strategy,
      ignoredResources: list(text),
      ignoredResourceGroups: list(resourceGroup),
    })(value, place);
    return { strategy: scoringStrategy, ignoredResources, ignoredResourceGroups };
  },

  NodeResourcesBalancedAllocation(value, place) {
    const resource = fields({ name: text, weight: integer(0, 1) }, 'name');
    const { resources } = fields({ ...TYPE_META, resources: distinct(resource, ({ name }) => name) })(value, place);
    return { balancedResources: resources?.length ? namesOf(resources) : undefined };
  },

  NodeAffinity: (value, place) => ({
    addedAffinity: fields({ ...TYPE_META, addedAffinity })(value, place).addedAffinity,
  }),

  PodTopologySpread(value, place) {
    const { defaultingType, defaultConstraints = [] } = fields({
      ...TYPE_META,
      defaultingType: oneOf('System', 'List'),
      defaultConstraints: distinct(spreadRule, ({ topologyKey, hard }) => `${topologyKey} (${hard ? 'hard' : 'soft'})`),
    })(value, place);
    if (defaultingType === 'List') return { defaultSpread: defaultConstraints };
    if (defaultConstraints.length > 0) throw place.at('defaultingType').error('must be List to use defaultConstraints');
    return {};
  },

  InterPodAffinity(value, place) {
    const { hardPodAffinityWeight, ignorePreferredTermsOfExistingPods } = fields({
      ...TYPE_META,
      hardPodAffinityWeight: integer(0, 100),
      ignorePreferredTermsOfExistingPods: flag,
    })(value, place);
    return { hardPodAffinityWeight, ignorePreferredTermsOfExistingPods };
  },

  VolumeBinding(value, place) {
    const { bindTimeoutSeconds, shape: points } = fields({ ...TYPE_META, bindTimeoutSeconds: integer(0), shape })(
      value,
      place,
    );
    return {
      volumeBindTimeoutMs: bindTimeoutSeconds === undefined ? undefined : bindTimeoutSeconds * 1000,
      storageShape: points?.length ? points : undefined,
    };
  },

  DefaultPreemption(value, place) {
    const why = 'candidate nodes are not sampled';
    fields({
      ...TYPE_META,
      minCandidateNodesPercentage: ignored(integer(0, 100), why),
      minCandidateNodesAbsolute: ignored(integer(0), why),
    })(value, place);
    return {};
  },

  DynamicResources(value, place) {
    const { bindingTimeout } = fields({
      ...TYPE_META,
      filterTimeout: ignored(duration, 'no search is cut short by the clock'),
      bindingTimeout: duration,
    })(value, place);
    if (bindingTimeout !== undefined && bindingTimeout < 1000)
      throw place.at('bindingTimeout').error('must be at least 1s');
    return { deviceBindTimeoutMs: bindingTimeout };
  },

  Tutti(value, place) {
    const args = fields({
      standsInForVolcano: flag,
      preemption: flag,
      reclaim: flag,
      rollback: flag,
      packing,
      order: oneOf('age', 'shortest'),
      usageHalfLife: duration,
      holdAfter: duration,
      holdMaxAge: duration,
      keptRoomExpiry: duration,
      shortGangTimeout: duration,
    })(value, place);
    const { usageHalfLife, holdAfter, holdMaxAge, keptRoomExpiry, shortGangTimeout, ...sameNames } = args;
    return {
      ...sameNames,
      reclaimsByWeight: args.reclaim,
      shortGangTimeoutMs: shortGangTimeout,
      usageHalfLifeMs: usageHalfLife,
      holdAfterMs: holdAfter,
      holdMaxAgeMs: holdMaxAge,
      keptRoomExpiryMs: keptRoomExpiry,
    };
  },
};
