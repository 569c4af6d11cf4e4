import http2 from 'node:http2';
import net from 'node:net';
import { expect, test } from 'vitest';
import { type Call, connectTo, listen, mockServer } from './mock-server.js';
import { eventually, ManualClock } from './recorder.js';

const binding = (name = 'p') => ({ namespace: 'ns', name, uid: 'u', node: 'n' });
const EVENT = { metadata: { namespace: 'ns', name: 'e' } };
const LEASE = { kind: 'lease', namespace: 'ns', name: 'l' } as const;
const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index));
const isBind = ({ url }: Call) => url.pathname.endsWith('/binding');
const isEvent = ({ url }: Call) => url.pathname.endsWith('/events');

test('a failure carries the reason and Retry-After, and is not retried', async () => {
  const mock = await mockServer((call) =>
    call.reply(429, { reason: 'Busy', message: 'later' }, { 'retry-after': '3' }),
  );
  const { api } = await connectTo(mock.url);
  expect(await api.bind(binding())).toEqual({ ok: false, status: 429, message: 'Busy: later', retryAfterMs: 3000 });
  expect(mock.calls).toHaveLength(1);
});

test('names cannot reach another path', async () => {
  const mock = await mockServer((call) => call.reply(404));
  const { api } = await connectTo(mock.url);
  for (const name of ['../secrets?x', '', '\ud800']) await api.get({ kind: 'pod', namespace: 'a/b', name });
  expect(mock.calls.map(({ request }) => request.url.replace('/api/v1/namespaces/', ''))).toEqual([
    'a%2Fb/pods/..%2Fsecrets%3Fx',
    'a%2Fb/pods/%20',
    'a%2Fb/pods/%EF%BF%BD',
  ]);
});

test.each(['h2', 'https', 'http'])(
  'a reply cut short over %s has status 0, and the next call works',
  async (protocol) => {
    const mock = await mockServer(({ request, response, reply }) => {
      if (mock.calls.length > 1) return reply(200);
      response.write('{"metadata":{}}', () => (request.stream?.session ?? request.socket).destroy());
    }, protocol);
    const { api } = await connectTo(mock.url);
    expect(await api.get(LEASE)).toMatchObject({ status: 0 });
    expect(await api.get(LEASE)).toMatchObject({ ok: true });
  },
);

test('calls survive a GOAWAY on every connection, and none is carried out twice', async () => {
  const served = new Set<string>();
  const mock = await mockServer(({ request, reply }) => {
    served.add(request.url);
    if (mock.calls.length % 150 === 0) request.stream.session?.close();
    reply(201);
  });
  const { api } = await connectTo(mock.url);
  const replies = await Promise.all(times(500, (index) => api.bind(binding(`p${index}`))));
  expect(replies.filter(({ ok }) => !ok)).toEqual([]);
  expect([mock.calls.length, served.size]).toEqual([500, 500]);
});

test('opens more connections when the server allows few streams', async () => {
  const mock = await mockServer(() => {}, 'h2', { settings: { maxConcurrentStreams: 4 } });
  const { api } = await connectTo(mock.url);
  times(10, () => api.bind(binding()));
  await eventually(() => mock.calls.length).toBe(10);
});

test('a call times out on a live connection, and close fails the rest and leaves no timer', async () => {
  const clock = new ManualClock();
  const mock = await mockServer((call) => call.method === 'GET' && call.reply(200));
  const { api, close } = await connectTo(mock.url, { clock });
  const slow = api.bind(binding());
  for (let second = 0; second <= 31; second++) {
    await api.get(LEASE);
    await clock.advance(1000);
  }
  expect(await slow).toMatchObject({ status: 0, message: 'no reply within 30 s' });
  await eventually(() => mock.calls.find(isBind)!.request.stream.rstCode).toBe(http2.constants.NGHTTP2_CANCEL);
  const rest = times(300, () => api.bind(binding()));
  await clock.advance(0);
  close();
  expect(new Set((await Promise.all(rest)).map((reply) => reply.ok || reply.status))).toEqual(new Set([0]));
  expect(clock.timers.size).toBe(0);
});

test('a connection that goes silent is replaced', async () => {
  const clock = new ManualClock();
  const mock = await mockServer((call) => call.reply(200));
  const relayed: net.Socket[] = [];
  const relay = net.createServer((socket) => {
    relayed.push(socket.on('error', () => {}));
    socket.pipe(net.connect(mock.port, '127.0.0.1').on('error', () => {})).pipe(socket);
  });
  const { api } = await connectTo(`https://127.0.0.1:${await listen(relay)}`, { clock });
  await api.get(LEASE);
  relayed[0].unpipe();
  const unheard = api.get(LEASE);
  await clock.advance(15_000);
  expect(await unheard).toMatchObject({ status: 0, message: expect.stringContaining('stopped answering') });
  expect(await api.get(LEASE)).toMatchObject({ ok: true });
});

test('a quiet connection that answers pings is kept', async () => {
  const clock = new ManualClock();
  const mock = await mockServer(() => {});
  const { api } = await connectTo(mock.url, { clock });
  const slow = api.bind(binding());
  await eventually(() => mock.calls.length).toBe(1);
  const session = mock.calls[0].request.stream.session!;
  let pings = 0;
  session.on('ping', () => pings++);
  for (let round = 1; round <= 4; round++) {
    while (pings < round) await clock.advance(1000).then(() => new Promise((done) => setTimeout(done, 20)));
  }
  mock.calls[0].reply(201);
  expect(await slow).toMatchObject({ ok: true });
});

test.each(['h2', 'http'])('over %s the fence stops queued writes, but not reads or the lease', async (protocol) => {
  const mock = await mockServer((call) => call.reply(200), protocol);
  const { api, fence } = await connectTo(mock.url, { clock: new ManualClock(), qps: 1, burst: 2 });
  let leads = true;
  fence(() => leads);
  const writes = [...times(5, () => api.bind(binding())), api.emit(EVENT)];
  // By now the first have passed the lane, and wait for a connection.
  await new Promise(setImmediate);
  leads = false;
  expect(await Promise.all([writes[0], writes[1], writes[5]])).toMatchObject(times(3, () => ({ status: 0 })));
  expect(await api.patch(LEASE, {}, { lane: 'control' })).toMatchObject({ ok: true });
  expect(await api.get(LEASE, { lane: 'report' })).toMatchObject({ ok: true });
  expect(mock.calls.map(({ method }) => method)).toEqual(['PATCH', 'GET']);
});

test('obeys qps and burst, says so once, and gives reports a bucket of their own', async () => {
  const clock = new ManualClock();
  const mock = await mockServer((call) => call.reply(201));
  const { api, log } = await connectTo(mock.url, { clock, qps: 10, burst: 5 });
  const binds = times(30, () => api.bind(binding()));
  await Promise.all([...binds.slice(0, 5), ...times(5, () => api.emit(EVENT))]);
  expect(mock.calls.filter(isBind)).toHaveLength(5);
  await clock.advance(1000);
  await Promise.all(binds.slice(0, 15));
  expect(mock.calls.filter(isBind)).toHaveLength(15);
  expect(log.lines).toEqual([expect.stringContaining('rate limit is holding binds back')]);
});

test('reports that hang take nothing from binds', async () => {
  const mock = await mockServer((call) => isBind(call) && call.reply(201));
  const { api } = await connectTo(mock.url);
  times(500, () => api.emit(EVENT));
  await eventually(() => mock.calls.length).toBe(48);
  expect((await Promise.all(times(300, () => api.bind(binding())))).every(({ ok }) => ok)).toBe(true);
  expect(mock.calls.filter(isEvent)).toHaveLength(48);
});
