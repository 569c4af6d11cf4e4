import { once } from 'node:events';
import { request } from 'node:http';
import { PassThrough } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { Broadcast } from '../../src/inspect/web/broadcast.js';
import { serveViewer } from '../../src/inspect/web/server.js';
import { VirtualClock } from '../../src/sim/clock.js';
import { viewerOn } from '../support/viewing.js';
import { World } from '../support/world.js';

test.each([
  { name: 'the page', want: 200 },
  { name: 'a tunnel from another port', headers: { host: 'localhost:9000' }, want: 200 },
  { name: 'a foreign Host', headers: { host: 'example.com' }, want: 403 },
  { name: 'events for a foreign Host', path: '/events', headers: { host: 'localhost.example.com:80' }, want: 403 },
  { name: 'a foreign Origin', path: '/events', headers: { origin: 'http://example.com' }, want: 403 },
  { name: 'a write', method: 'POST', want: 405 },
  { name: 'another path', path: '/package.json', want: 404 },
])('$name gets $want', async ({ method, path = '/', headers, want }) => {
  const { url, close } = await serveViewer(await viewerOn(new World()), 'test', 0);
  onTestFinished(close);
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/$/);
  const [response] = await once(request(url, { method, path, headers }).end(), 'response');
  expect(response.resume().statusCode).toBe(want);
});

function broadcasting() {
  const clock = new VirtualClock();
  const state = { nodes: 'a', used: 0, taken: 0 };
  const broadcast = new Broadcast(clock, async () => (state.taken++, { nodes: state.nodes, used: state.used }));
  async function change(fields, thenMs) {
    Object.assign(state, fields);
    broadcast.touch();
    await clock.advance(thenMs);
  }
  return { state, broadcast, change };
}

test('a page gets only what has changed, once a second at most', async () => {
  const { state, broadcast, change } = broadcasting();
  await change({}, 5000);
  expect(state.taken, 'no page is open').toBe(0);
  const page = new PassThrough({ encoding: 'utf8' });
  broadcast.add(page);
  for (const used of [1, 2, 3]) await change({ used }, 400);
  await change({}, 5000);
  expect(page.read()).toBe('data: {"nodes":"a","used":0}\n\ndata: {"used":3}\n\n');
});

test('nothing piles up for a page that has stopped reading', async () => {
  const { broadcast, change } = broadcasting();
  const page = new PassThrough({ encoding: 'utf8', highWaterMark: 1 });
  broadcast.add(page);
  for (let used = 1; used <= 50; used++) await change({ used }, 2000);
  let text = '';
  page.on('data', (chunk) => (text += chunk));
  await expect.poll(() => text).toBe('data: {"nodes":"a","used":0}\n\ndata: {"used":50}\n\n');
});

test('a poll gets only the parts that it lacks, and the latest after an idle spell', async () => {
  const { broadcast, change } = broadcasting();
  const first = JSON.parse(await broadcast.poll([]));
  await change({ used: 1 }, 5000);
  const second = JSON.parse(await broadcast.poll(first.known));
  expect([first.news, second.news]).toEqual([{ nodes: 'a', used: 0 }, { used: 1 }]);
  expect(JSON.parse(await broadcast.poll(second.known)).news).toEqual({});
});
