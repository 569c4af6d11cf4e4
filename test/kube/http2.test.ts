// tutti's own HTTP/2 against Node's, and against a server that talks nonsense.
import http2 from 'node:http2';
import tls from 'node:tls';
import { expect, test } from 'vitest';
import { decodeHead } from '../../src/kube/transport/http2/hpack.js';
import { Flag, Frame, uint32, Wire } from '../../src/kube/transport/http2/wire.js';
import { seeded } from '../support/random.js';
import { certificate, connectTo, listen, mockServer } from './mock-server.js';

const NODE = { kind: 'node', name: 'n' } as const;
const PREFACE_BYTES = 24;

test.each([
  { name: 'small windows', options: { settings: { initialWindowSize: 1000 } } },
  { name: 'large windows', options: { settings: { initialWindowSize: 2 ** 24 } } },
  { name: 'padding', options: { paddingStrategy: http2.constants.PADDING_STRATEGY_MAX } },
])('bodies and headers that span frames arrive whole, with $name', async ({ options }) => {
  const mock = await mockServer(
    ({ request, response, body }) => {
      request.stream.additionalHeaders({ ':status': 103 });
      response.addTrailers({ late: 'yes' });
      response.writeHead(200, { echo: request.headers.authorization }).end(body);
    },
    'h2',
    options,
  );
  const token = '~'.repeat(20_000);
  const { api } = await connectTo(mock.url, { user: { token } });
  const objects = [0, 1, 8150, 16_384, 300_000].map((size) => ({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: 'n' },
    text: 'é'.repeat(size),
  }));
  expect(await Promise.all(objects.map((object) => api.update('node', object)))).toEqual(
    objects.map((value) => ({ ok: true, value })),
  );
  expect(mock.calls[0].request.headers.authorization).toBe(`Bearer ${token}`);
});

test('a reply may be larger than the receive window', async () => {
  const mock = await mockServer((call) => call.reply(200, { metadata: { name: 'x'.repeat(40 * 2 ** 20) } }), 'h2', {
    maxSessionMemory: 200,
  });
  const reply = await (await connectTo(mock.url)).api.get(NODE);
  expect(reply.ok && reply.value.metadata.name.length).toBe(40 * 2 ** 20);
});

test('every status and Retry-After is read', async () => {
  const mock = await mockServer(({ url, reply }) => {
    const status = url.pathname.slice(-3);
    reply(Number(status), {}, { 'retry-after': status.slice(1) });
  });
  const { api } = await connectTo(mock.url);
  const statuses = Array.from({ length: 300 }, (_, index) => 300 + index);
  const replies = await Promise.all(statuses.map((status) => api.get({ kind: 'node', name: String(status) })));
  expect(replies).toMatchObject(statuses.map((status) => ({ status, retryAfterMs: (status % 100) * 1000 })));
});

test('a refused stream is sent again, and a reset one is not', async () => {
  const { NGHTTP2_REFUSED_STREAM, NGHTTP2_INTERNAL_ERROR } = http2.constants;
  const mock = await mockServer(({ request }) =>
    request.stream.close(mock.calls.length === 1 ? NGHTTP2_REFUSED_STREAM : NGHTTP2_INTERNAL_ERROR),
  );
  expect(await (await connectTo(mock.url)).api.get(NODE)).toMatchObject({
    status: 0,
    message: expect.stringContaining('code 2'),
  });
  expect(mock.calls).toHaveLength(2);
});

/** Takes `quota` requests on each connection, and then sends a GOAWAY. A proxy that fails answers none of them. */
async function proxy(quota: number, code = 0) {
  const seen = { connections: 0, requests: 0 };
  const server = tls.createServer({ ...certificate(), ALPNProtocols: ['h2'] }, (socket) => {
    seen.connections++;
    const send = (type: number, flags: number, id: number, payload: string) =>
      socket.write(uint32((payload.length << 8) | type) + String.fromCharCode(flags) + uint32(id) + payload, 'latin1');
    socket.on('error', () => {});
    send(Frame.settings, 0, 0, '');
    const lastTaken = Math.max(0, 2 * quota - 1);
    const wire = new Wire(socket);
    socket.once('data', (first: Buffer) => {
      const read = (chunk: Buffer) =>
        wire.read(chunk, (type, _, id) => {
          if (type !== Frame.headers) return;
          if (id === Math.max(1, lastTaken)) send(Frame.goAway, 0, 0, uint32(lastTaken) + uint32(code));
          if (id > lastTaken) return;
          seen.requests++;
          if (code === 0) send(Frame.headers, Flag.endHeaders | Flag.endStream, id, '\x88');
          else socket.end();
        });
      read(first.subarray(PREFACE_BYTES));
      socket.on('data', read);
    });
  });
  return { seen, ...(await connectTo(`https://127.0.0.1:${await listen(server)}`)) };
}

test('a burst gets through a proxy that closes each connection after a few requests', async () => {
  const { api, seen } = await proxy(3);
  const replies = await Promise.all(Array.from({ length: 60 }, () => api.patch(NODE, {})));
  expect(replies.filter(({ ok }) => !ok)).toEqual([]);
  expect(seen).toEqual({ connections: 20, requests: 60 });
});

test('a proxy that takes no request at all is tried only a few times', async () => {
  const { api, seen } = await proxy(0);
  expect(await api.patch(NODE, {})).toMatchObject({ status: 0, message: 'the server is going away' });
  expect(seen.connections).toBe(3);
});

test("a request that a failing proxy took is not sent again, and gets the proxy's error code", async () => {
  const { api, seen } = await proxy(1, http2.constants.NGHTTP2_ENHANCE_YOUR_CALM);
  expect(await api.patch(NODE, {})).toMatchObject({ message: 'the server closed the connection with code 11' });
  expect(seen.requests).toBe(1);
});

test('headers may be named by literals, and may not use the dynamic table', () => {
  const block = Buffer.from('\x20\0\x07:status\x03429\x40\x0bretry-after\x012\x10\x01x\x01y', 'latin1');
  expect(decodeHead(block)).toEqual({ status: 429, retryAfter: '2' });
  expect(() => decodeHead(Buffer.from([0x80 | 62]))).toThrow(/header table/);
  expect(() => decodeHead(block.subarray(0, -1))).toThrow(/overruns/);
});

test('fuzzing: random frames end in a failure, never a crash or a hang', async () => {
  const random = seeded(1);
  const frame = () => {
    const length = random.below(12);
    const head = [
      0,
      random.chance(0.02) ? 255 : 0,
      length,
      random.below(11),
      random.below(64),
      0,
      0,
      0,
      random.below(2),
    ];
    return Buffer.from([...head, ...Array.from({ length }, () => random.below(256))]);
  };
  const settings = Buffer.from([0, 0, 0, 4, 0, 0, 0, 0, 0]);
  const server = tls.createServer({ ...certificate(), ALPNProtocols: ['h2'] }, (socket) => {
    socket.on('error', () => {}).write(settings);
    socket.on('data', (chunk) => chunk.includes('/nodes/') && socket.end(Buffer.concat([frame(), frame(), frame()])));
  });
  const url = `https://127.0.0.1:${await listen(server)}`;
  for (let round = 0; round < 100; round++) {
    const { api, close } = await connectTo(url);
    expect(await api.get(NODE)).toMatchObject({ ok: false });
    close();
  }
});
