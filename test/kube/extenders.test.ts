import { expect, test } from 'vitest';
import type { Api } from '../../src/kube/api.js';
import { createExtenders, type ExtenderConfig } from '../../src/kube/extenders/http-extenders.js';
import { parsePod } from '../../src/model/pod.js';
import { silentLog } from '../../src/runtime/log.js';
import { base64, type Call, certificate, mockServer } from './mock-server.js';

const podAsking = (requests: object) => ({
  metadata: { namespace: 'ns', name: 'p', uid: 'u' },
  spec: { containers: [{ name: 'c', env: [{ name: 'A' }], resources: { requests } }] },
});
const WHOLE_POD = podAsking({ 'example.com/share': '1' });
const POD = parsePod(WHOLE_POD);
const NAMES = ['a', 'b', 'c'];
const NODES = NAMES.map((name) => ({ metadata: { name, annotations: { whole: 'yes' } } }));

async function extending(handle: (call: Call) => unknown, configs: Partial<ExtenderConfig>[], protocol = 'http') {
  const mock = await mockServer(handle, protocol);
  const state = { lists: 0, leads: true };
  const api = {
    get: async () => ({ ok: true, value: WHOLE_POD }),
    list: async () => (state.lists++, { ok: true, value: NODES }),
  } as unknown as Api;
  const whole = configs.map((config) => ({ urlPrefix: `${mock.url}/x/`, nodeCacheCapable: true, ...config }));
  const asked = () => mock.calls.map(({ url, body }) => [url.pathname, JSON.parse(body.toString())]);
  return { extenders: createExtenders(whole, api, silentLog, () => state.leads), asked, state };
}

const advice = (scores: object, refusals = {}) => ({
  ok: true,
  value: { scores: new Map(Object.entries(scores)), refusals: new Map(Object.entries(refusals)) },
});

test('filters can only narrow, and weighted scores add up', async () => {
  const { extenders, asked } = await extending(
    ({ url, reply }) =>
      url.pathname === '/x/filter'
        ? reply(200, { nodenames: ['b', 'c', 'stranger'], FailedNodes: { a: 'no\nshare' } })
        : reply(200, [
            { Host: 'b', Score: 2 },
            { host: 'c', score: 1 },
            { Host: 'a', Score: 10 },
          ]),
    [
      { filterVerb: 'filter', prioritizeVerb: 'score', weight: 5 },
      { prioritizeVerb: 'score', weight: 1 },
    ],
  );
  expect(await extenders.consult(POD, NAMES)).toEqual(advice({ b: 120, c: 60 }, { a: 'no share' }));
  expect(asked().slice(0, 2)).toEqual([
    ['/x/filter', { Pod: WHOLE_POD, Nodes: null, NodeNames: NAMES }],
    ['/x/score', { Pod: WHOLE_POD, Nodes: null, NodeNames: ['b', 'c'] }],
  ]);
});

test('an extender with no cache gets whole nodes, from a read that pods share', async () => {
  const { extenders, asked, state } = await extending(
    (call) => call.reply(200, { Nodes: { items: [NODES[1]] } }),
    [{ filterVerb: 'filter', nodeCacheCapable: false }],
  );
  const replies = await Promise.all([1, 2].map(() => extenders.consult(POD, ['a', 'b'])));
  expect(replies).toEqual([advice({ b: 0 }), advice({ b: 0 })]);
  expect([asked()[0][1].Nodes.items, state.lists]).toEqual([NODES.slice(0, 2), 1]);
});

const faults: [string, (call: Call) => unknown, RegExp][] = [
  ['an error', (call) => call.reply(200, { Error: 'broken' }), /failed to filter: broken/],
  ['HTTP 500', (call) => call.reply(500), /HTTP 500/],
  ['plain text', (call) => call.response.end('hello'), /not JSON/],
  ['a flood', (call) => call.response.end(Buffer.alloc(20 * 2 ** 20, ' ')), /too long/],
  ['silence', () => {}, /no reply within 50 ms/],
];
test.each(faults)('%s fails a filter, unless it is ignorable, and never a score', async (name, handle, want) => {
  const httpTimeout = name === 'silence' ? 50 : 60_000;
  const consult = async (config: object) =>
    (await extending(handle, [{ httpTimeout, ...config }])).extenders.consult(POD, NAMES);
  expect(await consult({ filterVerb: 'filter' })).toMatchObject({ ok: false, message: expect.stringMatching(want) });
  expect(await consult({ filterVerb: 'filter', ignorable: true })).toEqual(advice({ a: 0, b: 0, c: 0 }));
  expect(await consult({ prioritizeVerb: 'score', weight: 1 })).toEqual(advice({ a: 0, b: 0, c: 0 }));
});

test('binds only the pods that it manages, and only for a leader', async () => {
  const { extenders, asked, state } = await extending(
    (call) => call.reply(200, { Error: call.body.includes('"b"') ? 'full' : '' }),
    [{ bindVerb: 'bind', managedResources: [{ name: 'example.com/share' }] }],
  );
  const plain = parsePod(podAsking({ cpu: '1' }));
  expect([extenders.manages(POD), extenders.manages(plain), extenders.bind(plain, 'a')]).toEqual([
    true,
    false,
    undefined,
  ]);
  expect(await extenders.bind(POD, 'a')).toMatchObject({ ok: true });
  expect(await extenders.bind(POD, 'b')).toMatchObject({ status: 422, message: expect.stringContaining('full') });
  state.leads = false;
  expect(await extenders.bind(POD, 'c')).toMatchObject({ status: 0 });
  expect(asked()).toEqual(
    ['a', 'b'].map((Node) => ['/x/bind', { PodName: 'p', PodNamespace: 'ns', PodUID: 'u', Node }]),
  );
});

test('checks the certificate of an extender as kube-scheduler does', async () => {
  const caData = base64(certificate().cert);
  const cases: [Partial<ExtenderConfig>, boolean][] = [
    [{}, false],
    [{ enableHTTPS: true }, true],
    [{ tlsConfig: { insecure: true } }, true],
    [{ tlsConfig: { caData, serverName: 'api.test' } }, true],
    [{ enableHTTPS: true, tlsConfig: { caData, serverName: 'other.test' } }, false],
  ];
  for (const [config, ok] of cases) {
    const { extenders } = await extending((call) => call.reply(200), [{ bindVerb: 'bind', ...config }], 'https');
    expect(await extenders.bind(POD, 'a')).toMatchObject({ ok });
  }
});
