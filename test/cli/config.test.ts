import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { CONFIG_TYPE, readConfig } from '../../src/cli/config/config.js';
import { loadConfig } from '../../src/cli/config/load.js';
import { defaultProfile, defaultSettings, FILTERS } from '../../src/model/settings.js';
import { silentLog } from '../../src/runtime/log.js';

const read = (fields, log = silentLog) => readConfig({ ...CONFIG_TYPE, ...fields }, log);
const withProfile = (profile) => ({ profiles: [profile] });
const args = (name, args) => ({ pluginConfig: [{ name, args }] });
const named = (...names) => names.map((name) => ({ name }));
const usual = defaultProfile();
const noWeights = Object.fromEntries(Object.keys(usual.weights).map((name) => [name, 0]));
const without = (name) => new Set(FILTERS.filter((filter) => filter !== name));

test("no file gives kube-scheduler's defaults", async () => {
  expect((await loadConfig(undefined, silentLog)).settings).toEqual(defaultSettings());
});

describe('a profile', () => {
  const shape = [
    { utilization: 0, score: 0 },
    { utilization: 100, score: 10 },
  ];
  const cases = [
    { name: 'with empty plugin lists keeps the defaults', profile: { plugins: { score: {}, filter: null } }, want: {} },
    {
      name: 'gives a default plugin listed with no weight a weight of 1',
      profile: { plugins: { multiPoint: { enabled: named('TaintToleration') } } },
      want: { weights: { ...usual.weights, TaintToleration: 1 } },
    },
    {
      name: 'lets score outrank multiPoint',
      profile: {
        plugins: {
          multiPoint: { enabled: [{ name: 'ImageLocality', weight: 7 }] },
          score: { enabled: [{ name: 'ImageLocality', weight: 4 }] },
        },
      },
      want: { weights: { ...usual.weights, ImageLocality: 4 } },
    },
    {
      name: 'drops every scorer but those enabled again',
      profile: { plugins: { score: { disabled: named('*'), enabled: [{ name: 'NodeAffinity', weight: 5 }] } } },
      want: { weights: { ...noWeights, NodeAffinity: 5 } },
    },
    {
      name: 'turns off a filter and keeps its score',
      profile: { plugins: { filter: { disabled: named('TaintToleration') } } },
      want: { filters: without('TaintToleration') },
    },
    {
      name: 'turns off a plugin at every point',
      profile: { plugins: { multiPoint: { disabled: named('InterPodAffinity') } } },
      want: { filters: without('InterPodAffinity'), weights: { ...usual.weights, InterPodAffinity: 0 } },
    },
    {
      name: 'starts from nothing',
      profile: {
        plugins: { multiPoint: { disabled: named('*'), enabled: named('PrioritySort', 'DefaultBinder', 'NodePorts') } },
      },
      want: { filters: new Set(['NodePorts']), weights: noWeights, preemption: false, reclaim: false },
    },
    {
      name: 'evicts nothing without DefaultPreemption',
      profile: { plugins: { postFilter: { disabled: named('DefaultPreemption') } } },
      want: { preemption: false, reclaim: false },
    },
    {
      name: 'goes on evicting where CapacityScheduling takes its place',
      profile: {
        plugins: {
          multiPoint: { enabled: named('Coscheduling', 'CapacityScheduling') },
          queueSort: { enabled: named('Coscheduling'), disabled: named('*') },
          postFilter: { enabled: named('CapacityScheduling'), disabled: named('*') },
        },
        ...args('Coscheduling', { permitWaitingTimeSeconds: 10 }),
      },
      want: {},
    },
    {
      name: 'reads a scoring strategy',
      profile: args('NodeResourcesFit', {
        scoringStrategy: {
          type: 'RequestedToCapacityRatio',
          resources: [{ name: 'cpu' }, { name: 'a.io/gpu', weight: 3 }],
          requestedToCapacityRatio: { shape },
        },
      }),
      want: {
        strategy: {
          type: 'RequestedToCapacityRatio',
          resources: [
            { name: 'cpu', weight: 1 },
            { name: 'a.io/gpu', weight: 3 },
          ],
          shape,
        },
      },
    },
    {
      name: 'reads default spread constraints',
      profile: args('PodTopologySpread', {
        defaultingType: 'List',
        defaultConstraints: [{ maxSkew: 2, topologyKey: 'zone', whenUnsatisfiable: 'DoNotSchedule' }],
      }),
      want: {
        defaultSpread: [
          { topologyKey: 'zone', maxSkew: 2, hard: true, minDomains: 1, honorsAffinity: true, honorsTaints: false },
        ],
      },
    },
    {
      name: 'has no default spread with an empty list',
      profile: args('PodTopologySpread', { defaultingType: 'List' }),
      want: { defaultSpread: [] },
    },
    {
      name: 'keeps a zero',
      profile: args('InterPodAffinity', { hardPodAffinityWeight: 0 }),
      want: { hardPodAffinityWeight: 0 },
    },
    {
      name: 'reads the volume timeout',
      profile: args('VolumeBinding', { bindTimeoutSeconds: 30 }),
      want: { volumeBindTimeoutMs: 30_000 },
    },
    {
      name: 'reads the shape of the storage score',
      profile: args('VolumeBinding', { shape }),
      want: { storageShape: shape },
    },
    {
      name: 'reads the timeout of binding conditions',
      profile: args('DynamicResources', { bindingTimeout: '1m0s' }),
      want: { deviceBindTimeoutMs: 60_000 },
    },
    {
      name: 'takes the plugins and extension points of 1.35 to 1.38',
      profile: {
        plugins: {
          multiPoint: { enabled: named('NodeDeclaredFeatures', 'GangScheduling', 'DeferredPodScheduling') },
          preFilter: { enabled: named('NodeName', 'NodeUnschedulable', 'TaintToleration', 'NodeDeclaredFeatures') },
          score: { enabled: [{ name: 'DynamicResources', weight: 5 }] },
          placementGenerate: { enabled: named('TopologyPlacementGenerator') },
          placementFeasible: { enabled: named('GangScheduling') },
          placementScore: { enabled: named('NodeResourcesFit', 'PodGroupPodsCount') },
          podGroupPostFilter: { enabled: named('DynamicResources', 'DefaultPreemption') },
        },
      },
      want: { weights: { ...usual.weights, DynamicResources: 5 } },
    },
    {
      name: "reads tutti's own settings",
      profile: args('Tutti', { packing: true, rollback: false, holdAfter: '1m30s' }),
      want: { packing: 'all', rollback: false, holdAfterMs: 90_000 },
    },
    {
      name: 'stands in for Volcano by a setting',
      profile: args('Tutti', { standsInForVolcano: true, reclaim: true, packing: false }),
      want: { standsInForVolcano: true, preemption: false, reclaim: true, reclaimsByWeight: true, packing: 'none' },
    },
    {
      name: 'stands in for Volcano by its name',
      profile: { schedulerName: 'volcano' },
      want: defaultProfile('volcano'),
    },
  ];
  for (const { name, profile, want } of cases)
    test(name, () => expect(read(withProfile(profile)).settings.profiles).toEqual([{ ...usual, ...want }]));

  test('adds node affinity', () => {
    const term = { matchExpressions: [{ key: 'pool', operator: 'In', values: ['gpu'] }] };
    const addedAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } };
    const [profile] = read(withProfile(args('NodeAffinity', { addedAffinity }))).settings.profiles;
    expect(profile.addedAffinity.required).toHaveLength(1);
  });

  test('ignores the resources that an extender counts', () => {
    const managedResources = [{ name: 'a.io/slice', ignoredByScheduler: true }, { name: 'a.io/gpu' }];
    const { settings } = read({
      ...withProfile(args('NodeResourcesFit', { ignoredResources: ['b.io/key'] })),
      extenders: [{ urlPrefix: 'http://127.0.0.1:1', managedResources }],
    });
    expect(settings.profiles[0].ignoredResources).toEqual(['b.io/key', 'a.io/slice']);
  });
});

describe('an error gives the path and the cause', () => {
  const binder = { urlPrefix: 'http://127.0.0.1:1', bindVerb: 'bind' };
  const cases = [
    [{ kind: 'ConfigMap', data: {} }, 'kind: must be KubeSchedulerConfiguration, not "ConfigMap"'],
    [
      { leaderElection: { leaderElekt: true } },
      'leaderElection.leaderElekt: unknown field; the nearest valid name is "leaderElect"',
    ],
    [withProfile(args('DynamicResources', { bindingTimeout: '500ms' })), 'bindingTimeout: must be at least 1s'],
    [JSON.parse('{"__proto__": {}}'), '__proto__: unknown field'],
    [{ leaderElection: { leaseDuration: 15 } }, 'leaderElection.leaseDuration: must be a duration with a unit'],
    [{ podInitialBackoffSeconds: 20 }, 'podMaxBackoffSeconds: must be at least'],
    [{ profiles: {} }, 'profiles: must be a list, not a mapping'],
    [{ profiles: [{}, { schedulerName: 'a' }] }, 'profiles[0].schedulerName: is required'],
    [{ profiles: [{ schedulerName: 'a' }, { schedulerName: 'a' }] }, 'profiles[1]: "a" is listed twice'],
    [
      withProfile({ plugins: { multiPoint: { enabled: named('NodeResourceFit') } } }),
      'profiles[0].plugins.multiPoint.enabled[0]: unknown plugin "NodeResourceFit"; the nearest valid name is "NodeResourcesFit"',
    ],
    [withProfile({ plugins: { score: { enabled: named('NodePorts') } } }), '"NodePorts" is not a score plugin'],
    [withProfile({ plugins: { bind: { disabled: named('*') } } }), 'profiles[0].plugins.bind: needs DefaultBinder'],
    [
      withProfile(args('Tutti', { pakcing: true })),
      'profiles[0].pluginConfig[0].args.pakcing: unknown field; the nearest valid name is "packing"',
    ],
    [
      withProfile(args('NodeResourcesFit', { scoringStrategy: { type: 'RequestedToCapacityRatio' } })),
      'shape: needs at least one point',
    ],
    [
      withProfile(args('NodeResourcesBalancedAllocation', { resources: [{ name: 'cpu', weight: 2 }] })),
      'resources[0].weight: must be a whole number from 0 to 1, not 2',
    ],
    [
      withProfile(
        args('NodeAffinity', {
          addedAffinity: {
            requiredDuringSchedulingIgnoredDuringExecution: {
              nodeSelectorTerms: [{ matchExpressions: [{ key: 'pool', operator: 'In' }] }],
            },
          },
        }),
      ),
      'nodeSelectorTerms[0]: has a requirement whose key or values do not suit',
    ],
    [{ extenders: [{ urlPrefix: 'localhost:80' }] }, 'extenders[0].urlPrefix: must be an http or https URL'],
    [{ extenders: [binder, binder] }, 'extenders: only one may have a bindVerb'],
  ];
  test.each(cases)('%j', (fields, want) => expect(() => read(fields)).toThrow(want));
});

test('a setting with no meaning gets one log line', () => {
  const lines = [];
  const log = { ...silentLog, info: (_, { setting }) => lines.push(setting) };
  read(
    { percentageOfNodesToScore: 50, ...withProfile({ plugins: { filter: { disabled: named('EBSLimits') } } }) },
    log,
  );
  expect(lines).toEqual(['percentageOfNodesToScore', 'profiles[0].plugins.filter.disabled[0]']);
});

describe('a file', () => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'tutti-config-'));
  afterAll(() => fs.rmSync(folder, { recursive: true }));
  const load = (content) => {
    fs.writeFileSync(path.join(folder, 'config'), content);
    return loadConfig(path.join(folder, 'config'), silentLog);
  };
  const head = `apiVersion: ${CONFIG_TYPE.apiVersion}\nkind: ${CONFIG_TYPE.kind}\n`;
  const yaml = `${head}leaderElection:\n  leaderElect: false\nclientConnection:\n  qps: 7\n`;
  const json = JSON.stringify({ ...CONFIG_TYPE, leaderElection: { leaderElect: false }, clientConnection: { qps: 7 } });

  test.each([
    ['YAML', yaml],
    ['JSON with a byte-order mark', `\ufeff${json}`],
    ['CRLF, comments and empty documents', `---\n# none\n---\n${yaml}---\n`.replaceAll('\n', '\r\n')],
    ['UTF-16', Buffer.from(`\ufeff${yaml}`, 'utf16le')],
    ['big-endian UTF-16', Buffer.from(`\ufeff${json}`, 'utf16le').swap16()],
    ["YAML 1.1's booleans and quoted numbers", yaml.replace('false', 'no').replace('7', '"7"')],
  ])('is read as %s', async (_, content) => {
    expect(await load(content)).toMatchObject({ election: { leaderElect: false }, client: { qps: 7 } });
  });

  test.each([
    ['', /config: must hold one KubeSchedulerConfiguration, not 0/],
    [`${head}kind: Again\n`, /config: duplicated mapping key at line 3, column 1$/],
  ])('is refused by name if it holds %j', (content, want) => expect(load(content)).rejects.toThrow(want));
});
