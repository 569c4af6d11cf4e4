import { expect, test } from 'vitest';
import type { Kind } from '../../src/model/kinds.js';
import type { Clock } from '../../src/runtime/clock.js';
import { type Call, connectTo, mockServer } from './mock-server.js';
import { eventually, ManualClock, Recorder } from './recorder.js';

/** A hundred times real speed for pauses and polls, but not for the ticks that time calls out. */
const hurried: Clock = {
  now: () => Date.now(),
  after(delayMs, callback) {
    const timer = setTimeout(callback, [500, 1000, 2000, 5000].includes(delayMs) ? delayMs : delayMs / 100);
    return () => clearTimeout(timer);
  },
};

const item = (name: string, resourceVersion = '1') => ({
  metadata: { name, namespace: 'ns', uid: name, resourceVersion },
});
const page = (names: string[], token?: string) => ({
  metadata: { resourceVersion: '7', continue: token },
  items: names.map((name) => item(name)),
});
const added = (name: string, resourceVersion: string) => ({ type: 'ADDED', object: item(name, resourceVersion) });
const listing = (names: string[], token?: string) => (call: Call) => call.reply(200, page(names, token));
const refusing = (status: number) => (call: Call) => call.reply(status, { message: 'no' });
const sending =
  (...events: object[]) =>
  (call: Call) =>
    call.send(...events);
const ending =
  (...events: object[]) =>
  (call: Call) => (call.send(...events), call.response.end());
const writing = (text: string) => (call: Call) => call.response.end(text);
const summary = ({ url: { searchParams }, isWatch }: Call) =>
  isWatch
    ? `watch ${searchParams.get('resourceVersion')}`
    : `list ${searchParams.get('continue') ?? (searchParams.has('limit') ? '' : 'all')}`.trim();

async function watching(kind: Kind, handle: (call: Call) => unknown, protocol = 'h2') {
  const mock = await mockServer(handle, protocol);
  const { api, log } = await connectTo(mock.url, { clock: hurried });
  const sink = new Recorder();
  return { mock, api, log, sink, watch: api.watch(kind, sink) };
}

const scripts = [
  {
    name: 'pages, then watches from the version of the list',
    steps: [
      listing(['a'], 'x+/='),
      listing([], 'y'),
      listing(['b']),
      sending(added('c', '8'), { type: 'DELETED', object: item('a', '9') }),
    ],
    wantAsked: ['list', 'list x+/=', 'list y', 'watch 7'],
    wantTold: ['start', 'whole 2', 'changed c', 'deleted a'],
  },
  {
    name: 'resumes from a bookmark without a word',
    steps: [
      listing([]),
      ending({ type: 'BOOKMARK', object: { metadata: { resourceVersion: '20' } } }),
      sending(added('a', '21')),
    ],
    wantAsked: ['list', 'watch 7', 'watch 20'],
    wantTold: ['start', 'whole 0', 'changed a'],
  },
  {
    name: 'resumes from the last whole event of a stream that was cut',
    steps: [listing([]), writing(`${JSON.stringify(added('a', '8'))}\n{"type":"AD`), sending(added('b', '9'))],
    wantAsked: ['list', 'watch 7', 'watch 8'],
    wantTold: ['start', 'whole 0', 'changed a', 'changed b'],
  },
  {
    name: 'resumes after a 429 event',
    steps: [listing([]), sending({ type: 'ERROR', object: { code: 429 } }), sending()],
    wantAsked: ['list', 'watch 7', 'watch 7'],
    wantTold: ['start', 'whole 0', 'failing', 'resumed'],
  },
  {
    name: 'rides out an outage without a list',
    steps: [listing(['a']), refusing(503), refusing(429), sending()],
    wantAsked: ['list', 'watch 7', 'watch 7', 'watch 7'],
    wantTold: ['start', 'whole 1', 'failing', 'failing', 'resumed'],
  },
  {
    name: 'lists without pages when a continue token expires',
    steps: [listing(['a'], 'x'), refusing(410), listing(['b']), sending()],
    wantAsked: ['list', 'list x', 'list all', 'watch 7'],
    wantTold: ['start', 'start', 'whole 1'],
  },
  ...Object.entries({
    'HTTP 410': refusing(410),
    'a 410 event': sending({ type: 'ERROR', object: { code: 410 } }, added('late', '9')),
    'a 500 event': sending({ type: 'ERROR', object: { code: 500 } }),
    'a line that is not JSON': writing('{"type":\n'),
    'an event with no name': sending({ type: 'ADDED', object: { metadata: { resourceVersion: '8' } } }),
    'an event of an unknown type': sending({ type: 'MOVED', object: item('a') }),
    'a damaged protobuf frame': (call: Call) =>
      call.response
        .writeHead(200, { 'content-type': 'application/vnd.kubernetes.protobuf' })
        .write('\0\0\0\x02\x0a\x7f'),
  }).map(([cause, step]) => ({
    name: `lists afresh after ${cause}`,
    steps: [listing(['a']), step, listing([]), sending()],
    wantAsked: ['list', 'watch 7', 'list', 'watch 7'],
    wantTold: ['start', 'whole 1', 'start', 'whole 0'],
  })),
  ...Object.entries({ 404: refusing(404), 'a page of HTML': writing('<html>'), 'an empty object': writing('{}') }).map(
    ([cause, step]) => ({
      name: `does not take ${cause} for an empty list of pods`,
      steps: [step, listing(['a']), sending()],
      wantAsked: ['list', 'list', 'watch 7'],
      wantTold: ['start', 'failing', 'start', 'whole 1'],
    }),
  ),
];

for (const protocol of ['h2', 'http'])
  test.each(scripts)(`over ${protocol} it $name`, async ({ steps, wantAsked, wantTold }) => {
    let step = 0;
    const { mock, sink } = await watching('pod', (call) => steps[step++]?.(call), protocol);
    await eventually(() => [mock.calls.map(summary), sink.calls]).toEqual([wantAsked, wantTold]);
    expect(mock.calls.filter(({ url }) => url.searchParams.has('fieldSelector'))).toEqual([]);
  });

test('relist drops a list under way, and stop ends the stream', async () => {
  const { mock, sink, watch } = await watching(
    'service',
    (call) => mock.calls.length === 2 && call.reply(200, page(['a'])),
  );
  await eventually(() => mock.calls.length).toBe(1);
  watch.relist();
  await eventually(() => mock.calls.length).toBe(3);
  expect(sink.calls).toEqual(['start', 'start', 'whole 1']);
  expect(sink.objects.get('a')).toMatchObject({ apiVersion: 'v1', kind: 'Service' });
  watch.stop();
  await eventually(() => mock.calls.every(({ request }) => request.stream.closed)).toBe(true);
});

test.each([404, 403])(
  'a kind that answers %i is absent until installed, in any version, and after removal',
  async (status) => {
    const groupVersion = 'kueue.x-k8s.io/v1beta1';
    let installed = false;
    const { mock, api, sink, log } = await watching('kueueTopology', ({ url: { pathname }, isWatch, reply, send }) => {
      if (pathname === '/apis') return reply(200, { groups: installed ? [{ versions: [{ groupVersion }] }] : [] });
      if (!installed || !pathname.includes(groupVersion)) return reply(pathname.endsWith('topologies') ? status : 404);
      if (!pathname.includes('topologies')) return reply(200, { groupVersion, resources: [{ name: 'topologies' }] });
      return isWatch ? send() : reply(200, page(['t']));
    });
    const asked = (end: string) => mock.calls.filter(({ url }) => url.pathname.endsWith(end)).length;
    await eventually(() => asked('/apis')).toBeGreaterThan(1);
    expect([sink.calls, asked('topologies')]).toEqual([['start', 'absent'], 3]);

    installed = true;
    await eventually(() => mock.calls.some(({ isWatch }) => isWatch)).toBe(true);
    expect(sink.objects.get('t')?.apiVersion).toBe(groupVersion);
    expect(await api.get({ kind: 'kueueTopology', name: 't' })).toMatchObject({ ok: true });

    installed = false;
    mock.calls.find(({ isWatch }) => isWatch)!.response.end();
    await eventually(() => sink.calls).toEqual(['start', 'absent', 'start', 'whole 1', 'start', 'absent']);
    expect(log.lines).toEqual([]);
  },
);

test('a served kind that is forbidden is logged once, and read once allowed', async () => {
  let refusals = 0;
  const { sink, log } = await watching('priorityClass', ({ url, isWatch, reply, send }) => {
    if (url.pathname.endsWith('/v1'))
      return reply(200, { groupVersion: 'v1', resources: [{ name: 'priorityclasses' }] });
    return refusals++ < 3 ? reply(403) : isWatch ? send() : reply(200, page(['high']));
  });
  await eventually(() => sink.calls).toEqual(['start', 'forbidden', 'start', 'whole 1']);
  expect(log.lines).toEqual([expect.stringContaining('priorityclasses.scheduling.k8s.io')]);
});

test('an unreachable server is one log line for all kinds, and is retried within five seconds', async () => {
  const clock = new ManualClock();
  const mock = await mockServer(({ request }) => request.socket.destroy(), 'http');
  const { api, log } = await connectTo(mock.url, { clock });
  const sinks = (['pod', 'node', 'service'] as const).map((kind) => {
    const sink = new Recorder();
    api.watch(kind, sink);
    return sink;
  });
  const failures = () => Math.min(...sinks.map(({ calls }) => calls.filter((call) => call === 'failing').length));
  for (let round = 2; round < 7; round++) {
    await eventually(failures).toBeGreaterThanOrEqual(round);
    await clock.advance(5000);
  }
  expect(log.lines).toEqual([expect.stringContaining('Cannot reach the API server')]);
});
