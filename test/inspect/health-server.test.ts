import { once } from 'node:events';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Gate } from '../../src/inspect/auth.js';
import { openSslCiphers, selfSigned } from '../../src/inspect/certificates.js';
import { serveHealth } from '../../src/inspect/health-server.js';
import { silentLog } from '../../src/runtime/log.js';

const trusted = await selfSigned();
const bearer = (token) => ({ headers: { authorization: `Bearer ${token}` } });

// Every token but `forged` names the user of the same name. `reader` and the trusted certificate may read.
async function start({ delegated = true, ca = trusted.cert, ecdhCurve } = {}) {
  const state = { now: 0, ready: true, apiUp: true, reviews: 0, pair: await selfSigned() };
  const clock = { now: () => state.now };
  async function create(kind, { spec }) {
    state.reviews++;
    if (!state.apiUp) return { ok: false, status: 0, message: 'down' };
    const status =
      kind === 'tokenReview'
        ? { authenticated: spec.token !== 'forged', user: { username: spec.token } }
        : { allowed: ['reader', 'tutti'].includes(spec.user) && spec.nonResourceAttributes.path === '/metrics' };
    return { ok: true, value: { status } };
  }
  const api = delegated ? { create } : undefined;
  const ttls = { tokenTtlMs: 10_000, allowedTtlMs: 10_000, deniedTtlMs: 10_000 };
  const server = await serveHealth(clock, silentLog, {
    port: 0,
    ecdhCurve,
    host: '127.0.0.1',
    credentials: async () => ({ ...state.pair, ca }),
    gate: new Gate(clock, silentLog, { authenticator: api, authorizer: api, openPaths: ['/livez', '/read*'], ...ttls }),
    ready: () => state.ready,
    metrics: async () => 'up 1',
  });
  onTestFinished(() => void server.close());
  async function get(path, options) {
    const where = { host: '127.0.0.1', port: server.address().port, ca: state.pair.cert, agent: false };
    const [response] = await once(https.get({ ...where, path, ...options }), 'response');
    return { status: response.statusCode, body: await text(response) };
  }
  return { state, get };
}

const cases = [
  { name: 'health is open', path: '/livez?verbose', want: 200 },
  { name: 'an unknown path is not found', path: '/debug/pprof/', want: 404 },
  { name: 'an anonymous caller is forbidden', want: 403 },
  { name: 'a forged token is unauthorized', request: bearer('forged'), want: 401 },
  { name: 'a user without the right is forbidden', request: bearer('other'), want: 403 },
  { name: 'a reader is let through', request: bearer('reader'), want: 200 },
  { name: 'a trusted certificate names its user', request: trusted, want: 200 },
  { name: 'the same name from another authority is unauthorized', request: await selfSigned(), want: 401 },
  { name: 'with no authority a certificate counts for nothing', server: { ca: '' }, request: trusted, want: 403 },
  {
    name: 'with no API server a token counts for nothing',
    server: { delegated: false },
    request: bearer('reader'),
    want: 403,
  },
];
for (const { name, server, path = '/metrics', request, want } of cases)
  test(name, async () => expect((await (await start(server)).get(path, request)).status).toBe(want));

test('only the chosen curves are offered', async () => {
  const { get } = await start({ ecdhCurve: 'P-384' });
  expect((await get('/livez', { ecdhCurve: 'P-384' })).status).toBe(200);
  await expect(get('/livez', { ecdhCurve: 'X25519' })).rejects.toThrow(/handshake/i);
});

test('readiness follows the scheduler', async () => {
  const { state, get } = await start();
  expect(await get('/readyz')).toEqual({ status: 200, body: 'ok' });
  state.ready = false;
  expect((await get('/readyz')).status).toBe(500);
});

test('reviews are remembered for a while, and nobody gets in once they cannot be made', async () => {
  const { state, get } = await start();
  await get('/metrics', bearer('reader'));
  state.apiUp = false;
  expect(await get('/metrics', bearer('reader'))).toEqual({ status: 200, body: 'up 1' });
  expect(state.reviews).toBe(2);
  state.now = 10_000;
  expect((await get('/metrics', bearer('reader'))).status).toBe(401);
  expect((await get('/metrics', trusted)).status).toBe(500);
});

test('a rotated certificate is picked up', async () => {
  const { state, get } = await start();
  Object.assign(state, { pair: await selfSigned(), now: 60_000 });
  expect((await vi.waitFor(() => get('/livez'), 30_000)).status).toBe(200);
});

test("Go's cipher suites get OpenSSL's names", () => {
  const goNames = [
    'TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256',
    'TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA',
    'TLS_RSA_WITH_AES_256_GCM_SHA384',
    'TLS_RSA_WITH_3DES_EDE_CBC_SHA',
  ];
  expect(openSslCiphers(goNames).split(':').slice(3)).toEqual([
    'ECDHE-ECDSA-CHACHA20-POLY1305',
    'ECDHE-RSA-AES128-SHA',
    'AES256-GCM-SHA384',
  ]);
  expect(() => openSslCiphers(['TLS_NONE'])).toThrow('unknown cipher suite "TLS_NONE"');
});
