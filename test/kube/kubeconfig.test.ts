import fs from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import path from 'node:path';
import type { TLSSocket } from 'node:tls';
import { generate } from 'selfsigned';
import { expect, onTestFinished, test, vi } from 'vitest';
import { proxyFromEnvironment } from '../../src/kube/transport/proxy.js';
import { connect } from '../../src/kube/connect.js';
import { loadAccess } from '../../src/kube/auth/kubeconfig.js';
import { systemClock } from '../../src/runtime/clock.js';
import { silentLog } from '../../src/runtime/log.js';
import { base64, certificate, connectTo, kubeconfigOf, listen, mockServer, scratch } from './mock-server.js';
import { eventually, ManualClock } from './recorder.js';

const NODE = { kind: 'node', name: 'n' } as const;
const server = 'https://127.0.0.1:1';

const bad: [string, () => string | object | undefined, RegExp][] = [
  ['a missing file', () => undefined, /cannot read kubeconfig .*ENOENT/],
  ['broken YAML', () => 'clusters: [\n  - a: b: c', /cannot read kubeconfig/],
  ['plain text', () => 'hello', /not a YAML or JSON mapping/],
  ['an empty file', () => '', /has no current-context/],
  ['an unknown context', () => ({ ...kubeconfigOf({ server }), 'current-context': 'y' }), /no context named "y"/],
  ['an unknown user', () => ({ ...kubeconfigOf({ server }), users: [] }), /no user named "u"/],
  ['no server', () => kubeconfigOf({}), /cluster\.server is missing/],
  ['a server that is no web address', () => kubeconfigOf({ server: 'ftp://127.0.0.1' }), /server .* is not supported/],
  [
    'a SOCKS proxy',
    () => kubeconfigOf({ server, 'proxy-url': 'socks5://a:secret@127.0.0.1:1' }),
    /proxy-url "socks5:\/\/127/,
  ],
  ['a mangled authority', () => kubeconfigOf({ server, 'certificate-authority-data': 'AAAA' }), /not in PEM form/],
  ['a missing token file', () => kubeconfigOf({ server }, { tokenFile: 'gone' }), /user "u".*ENOENT/],
  ['a key with no certificate', () => kubeconfigOf({ server }, { 'client-key-data': 'AAAA' }), /given together/],
  ['a missing plugin', () => kubeconfigOf({ server }, { exec: { command: './gone' } }), /user "u".*ENOENT/],
  ['a retired provider', () => kubeconfigOf({ server }, { 'auth-provider': { name: 'gcp' } }), /gcp is not supported/],
];
test.each(bad)('%s is refused in one line', async (_, content, want) => {
  const kubeconfig = scratch()('kubeconfig', content());
  const error = await connect({ kubeconfig, qps: 1, burst: 1 }, systemClock, silentLog).catch((thrown) => thrown);
  expect(error.message).toMatch(want);
  expect(error.message).not.toContain('\n');
});

test('a broken kubeconfig is not quoted, since it holds credentials', () => {
  const kubeconfig = scratch()('kubeconfig', 'users:\n- user:\n    token: hunter2\n   name: [');
  expect(() => loadAccess({ kubeconfig })).toThrow(/^cannot read kubeconfig (?!.*hunter2)/s);
});

test('with no kubeconfig it wants in-cluster settings or an address', () => {
  expect(() => loadAccess({})).toThrow(/KUBERNETES_SERVICE_HOST/);
  expect(loadAccess({ master: server })).toMatchObject({ cluster: { server }, namespace: 'default' });
});

test('a list of files is merged, the first definition winning, with paths relative to each', () => {
  const [one, two] = [scratch(), scratch()];
  const first = { contexts: [{ name: 'x', context: { cluster: 'c', user: 'u', namespace: 'team' } }] };
  const files = [one('a', first), one('gone'), two('b', kubeconfigOf({ server }, { tokenFile: 'token' }))];
  expect(loadAccess({ kubeconfig: files.join(path.delimiter) })).toMatchObject({
    cluster: { server },
    account: { tokenFile: two('token') },
    namespace: 'team',
  });
});

test.each(['h2', 'https', 'http'])('calls a server with a path prefix over %s', async (protocol) => {
  const mock = await mockServer((call) => call.reply(200, { metadata: { name: 'n' } }), protocol);
  const { api } = await connectTo(`${mock.url}/k8s/`, {
    user: { token: 't', as: 'me', 'as-groups': ['us'], 'as-uid': '7', 'as-user-extra': { 'acme.io/team': ['red'] } },
  });
  expect(await api.patch(NODE, { a: 'é' })).toMatchObject({ ok: true });
  expect(await api.get(NODE)).toEqual({ ok: true, value: { metadata: { name: 'n' } } });
  const [{ url, body, request }] = mock.calls;
  expect([url.pathname, body.toString()]).toEqual(['/k8s/api/v1/nodes/n', '{"a":"é"}']);
  expect(request.headers.authorization).toBe(protocol === 'http' ? undefined : 'Bearer t');
  expect(request.headers).toMatchObject({
    'impersonate-uid': '7',
    'impersonate-extra-acme.io%2fteam': 'red',
    'impersonate-user': 'me',
    'impersonate-group': 'us',
  });
});

test.each([
  { cluster: { 'tls-server-name': 'api.test' }, ok: true },
  { cluster: { 'tls-server-name': 'other.test' }, ok: false },
  { cluster: { 'certificate-authority-data': undefined }, ok: false },
  { cluster: { 'certificate-authority-data': undefined, 'insecure-skip-tls-verify': true }, ok: true },
])('verifies the server: %j', async ({ cluster, ok }) => {
  const mock = await mockServer((call) => call.reply(200));
  expect(await (await connectTo(mock.url, { cluster })).api.get(NODE)).toMatchObject({ ok });
});

test('presents a client certificate', async () => {
  const { cert, key } = certificate();
  const options = { ca: cert, requestCert: true, rejectUnauthorized: false };
  const mock = await mockServer(
    (call) => call.reply((call.request.socket as TLSSocket).authorized ? 200 : 401),
    'h2',
    options,
  );
  const user = { 'client-certificate-data': base64(cert), 'client-key-data': base64(key) };
  expect(await (await connectTo(mock.url, { user })).api.get(NODE)).toMatchObject({ ok: true });
  expect(await (await connectTo(mock.url)).api.get(NODE)).toMatchObject({ status: 401 });
});

test('tunnels through a proxy', async () => {
  const mock = await mockServer((call) => call.reply(200));
  const asked: unknown[] = [];
  const proxy = http.createServer().on('connect', (request, socket) => {
    asked.push(request.url, request.headers['proxy-authorization']);
    socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(net.connect(mock.port, '127.0.0.1').on('error', () => {})).pipe(socket);
  });
  const { api } = await connectTo(mock.url, {
    cluster: { 'proxy-url': `http://a:b@127.0.0.1:${await listen(proxy)}` },
  });
  expect(await api.get(NODE)).toMatchObject({ ok: true });
  expect(asked).toEqual([`127.0.0.1:${mock.port}`, `Basic ${base64('a:b')}`]);
});

test('rereads a token file after a 401, and keeps the old token if the file has gone', async () => {
  const file = scratch();
  const clock = new ManualClock();
  let good = 'Bearer one';
  const mock = await mockServer((call) => call.reply(call.request.headers.authorization === good ? 200 : 401));
  const { api } = await connectTo(mock.url, { user: { tokenFile: file('token', 'one\n') }, clock });
  expect(await api.get(NODE)).toMatchObject({ ok: true });
  good = 'Bearer two';
  file('token', 'two\n');
  expect(await Promise.all([api.get(NODE), api.get(NODE)])).toMatchObject([{ ok: true }, { ok: true }]);

  fs.rmSync(file('token'));
  await clock.advance(61_000);
  good = 'none';
  expect(await api.get(NODE)).toMatchObject({ status: 401 });
  good = 'Bearer two';
  expect(await api.get(NODE)).toMatchObject({ ok: true });
});

/** A plugin that first reads all of its input. Its token counts its runs, and `more` adds to its status. */
function plugin(more = '{}') {
  const runs = scratch()('runs');
  const script = `const fs = require('fs');
    fs.readFileSync(0);
    fs.appendFileSync(process.argv[1], 'x');
    const { apiVersion, spec } = JSON.parse(process.env.KUBERNETES_EXEC_INFO);
    const runs = fs.readFileSync(process.argv[1]).length;
    console.log(JSON.stringify({ status: { token: apiVersion + runs, ...${more} } }));`;
  return { apiVersion: 'v', command: process.execPath, args: ['-e', script, runs], provideClusterInfo: true };
}

async function presenting(settings) {
  const clock = new ManualClock();
  const mock = await mockServer((call) => call.reply(200));
  const { api, log } = await connectTo(mock.url, { clock, ...settings });
  return { clock, log, token: async () => (await api.get(NODE), mock.calls.at(-1)!.request.headers.authorization) };
}

test('an exec plugin that gives no expiry is run once', async () => {
  const exec = plugin();
  const { clock, token } = await presenting({ user: { exec } });
  for (let minute = 0; minute < 3; minute++) {
    expect(await token()).toBe('Bearer v1');
    await clock.advance(61_000);
  }
  expect(fs.readFileSync(exec.args[2], 'utf8')).toBe('x');
});

test('an exec plugin is run again when its credential expires', async () => {
  const { clock, token } = await presenting({
    user: { exec: plugin(`{ expirationTimestamp: '1970-01-01T00:00:01Z' }`) },
  });
  await clock.advance(2000);
  await eventually(token).toBe('Bearer v2');
});

test("an exec plugin is given the cluster's config, and loses to a static token", async () => {
  const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'lab' } }];
  const exec = plugin('{ token: spec.cluster.config.audience }');
  expect(await (await presenting({ user: { exec }, cluster: { extensions } })).token()).toBe('Bearer lab');
  expect(await (await presenting({ user: { exec, token: 'static' } })).token()).toBe('Bearer static');
});

test("a refresh that fails is logged in the plugin's own words", async () => {
  const fails = `runs > 1 ? (console.error('please log in again'), process.exit(3)) : { expirationTimestamp: '1970-01-01T00:00:01Z' }`;
  const { clock, log, token } = await presenting({ user: { exec: plugin(`(${fails})`) } });
  await clock.advance(2000);
  expect(await token()).toBe('Bearer v1');
  await eventually(() => JSON.stringify(log.lines)).toContain('please log in again');
});

test('entries that the context does not use may be incomplete', () => {
  const { clusters, contexts, ...rest } = kubeconfigOf({ server });
  const unused = {
    clusters: [{ name: 'old', cluster: {} }, ...clusters],
    contexts: [{ name: 'old' }, {}, ...contexts],
  };
  expect(loadAccess({ kubeconfig: scratch()('kubeconfig', { ...rest, ...unused }) }).cluster.server).toBe(server);
});

const issue = (value, options = {}) =>
  generate([{ name: 'commonName', value }], { keyType: 'ec', algorithm: 'sha256', ...options });
const signedBy = ({ cert, private: key }) => ({ ca: { cert, key } });

test('trusts an intermediate authority, or a pinned certificate', async () => {
  const extensions = [{ name: 'basicConstraints', cA: true }];
  const middle = await issue('middle', { extensions, ...signedBy(await issue('root', { extensions })) });
  const altNames = [{ type: 7, ip: '127.0.0.1' }];
  const leaf = await issue('leaf', { extensions: [{ name: 'subjectAltName', altNames }], ...signedBy(middle) });
  const mock = await mockServer((call) => call.reply(200), 'h2', { cert: leaf.cert, key: leaf.private });
  for (const { cert } of [middle, leaf]) {
    const { api } = await connectTo(mock.url, { cluster: { 'certificate-authority-data': base64(cert) } });
    expect(await api.get(NODE)).toMatchObject({ ok: true });
  }
});

test.each(['h2', 'https'])('a rotated client certificate replaces the connections over %s', async (protocol) => {
  const file = scratch();
  const rotate = ({ cert, private: key }) => ({
    'client-certificate': file('cert', cert),
    'client-key': file('key', key),
  });
  const clock = new ManualClock();
  let name;
  const mock = await mockServer(
    (call) => ((name = (call.request.socket as TLSSocket).getPeerCertificate().subject.CN), call.reply(200)),
    protocol,
    { requestCert: true, rejectUnauthorized: false },
  );
  const { api } = await connectTo(mock.url, { user: rotate(await issue('old')), clock });
  const presented = async () => (await api.get(NODE), name);
  expect(await presented()).toBe('old');
  rotate(await issue('new'));
  await clock.advance(61_000);
  await eventually(presented).toBe('new');
});

test.each([
  ['https://api.test', '', true],
  ['http://api.test', '', false],
  ['https://127.0.0.1:6443', '', false],
  ['https://api.test', 'other, TEST', false],
  ['https://api.test', '.test:6443', true],
  ['https://api.latest', 'test', true],
  ['https://192.0.2.7', '192.0.2.0/24', false],
  ['https://192.0.2.7', '192.0.2.0/30,192.0.2.0/99', true],
  ['https://[2001:db8::1]', '2001:db8::/32', false],
])('HTTPS_PROXY applies to %s with NO_PROXY=%s: %s', (url, exempt, proxied) => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const variables = { HTTPS_PROXY: '127.0.0.1:1', NO_PROXY: exempt, no_proxy: '', HTTP_PROXY: '', http_proxy: '' };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  expect(proxyFromEnvironment(new URL(url))).toBe(proxied ? 'http://127.0.0.1:1' : undefined);
});
