// The field numbers are checked against a real API server in real-server.test.ts.
import { expect, test } from 'vitest';
import { jsonSplitter, protobufSplitter, type Splitter } from '../../src/kube/watch/frames.js';
import { decodePage } from '../../src/kube/protobuf/codec.js';
import { SCHEMAS } from '../../src/kube/protobuf/schemas.js';
import { parsePod } from '../../src/model/pod.js';
import { type Random, seeded } from '../support/random.js';
import { encode, envelope, frame, nested } from './encode.js';
import { project, randomPod } from './random-objects.js';

type Json = Record<string, unknown>;

/** As the API server would print it: no false flags and no empty maps of amounts. */
function podFrom(random: Random, name: string): Json {
  const omitted = (key: string, value: unknown) =>
    (value === false && key !== 'controller' && key !== 'hostUsers') ||
    (/^(requests|allocatedResources)$/.test(key) && JSON.stringify(value) === '{}');
  const json = JSON.stringify(randomPod(random, name), (key, value) => (omitted(key, value) ? undefined : value));
  return { apiVersion: 'v1', kind: 'Pod', ...project(JSON.parse(json), SCHEMAS.Pod) };
}

function informers(split: Splitter, bytes: Buffer, random: Random) {
  const events = [];
  for (let at = 0; at < bytes.length;)
    events.push(...split(bytes.subarray(at, (at += 1 + random.below(random.pick([3, 50, 20_000]))))));
  return events;
}

const SEEDS = Array.from({ length: 10 }, (_, seed) => seed);

test.each(SEEDS)('both formats give the same events, however the bytes arrive (seed %i)', (seed) => {
  const random = seeded(seed);
  const events = SEEDS.map((index) => ({
    type: random.pick(['ADDED', 'DELETED']),
    object: podFrom(random, `p${index}`),
  }));
  const frames = Buffer.concat(events.map(({ type, object }) => frame(type, object)));
  const lines = Buffer.from(events.map((event) => `${JSON.stringify(event)}\n`).join(''));
  expect(informers(protobufSplitter('Pod'), frames, random)).toEqual(events);
  expect(informers(jsonSplitter(), lines, random)).toEqual(events);
});

test('reads gang references, extreme numbers, awkward keys and errors', () => {
  const metadata = { name: 'p', generation: 2 ** 53 - 1, labels: JSON.parse('{"__proto__":"x"}') };
  const spec = { priority: -(2 ** 31), workloadRef: { name: 'w' }, schedulingGroup: { podGroupName: 'g' } };
  const bytes = Buffer.concat([
    frame('ADDED', { metadata, spec, status: {} }),
    frame('ERROR', { code: 410 }, 'Status'),
  ]);
  const [added, error] = protobufSplitter('Pod')(bytes);
  expect([JSON.stringify(added.object.metadata), added.object.spec]).toEqual([JSON.stringify(metadata), spec]);
  expect(error).toEqual({ type: 'ERROR', object: { code: 410 } });
});

test('an object of another kind is damage', () => {
  expect(() => protobufSplitter('Pod')(frame('ADDED', { metadata: {}, spec: {}, status: {} }, 'Node'))).toThrow(
    /not a Pod/,
  );
});

test('any wrong bit in the length of a frame is noticed without waiting for more', () => {
  const bytes = frame('ADDED', podFrom(seeded(1), 'p'));
  for (let bit = 0; bit < 32; bit++) {
    const damaged = Buffer.from(bytes);
    damaged[bit >> 3] ^= 1 << (bit & 7);
    expect(() => protobufSplitter('Pod')(damaged)).toThrow();
  }
});

test('a page that is cut short anywhere never loses a pod in silence', () => {
  const item = (name: string) => nested(2, encode({ metadata: { name }, spec: {}, status: {} }, SCHEMAS.Pod));
  const bytes = envelope('PodList', nested(1, nested(2, '7'), nested(3, 'next')), item('a'), item('b'));
  const names = (length: number) =>
    [...decodePage(bytes.subarray(0, length), 'Pod').items].map(({ metadata }) => metadata.name);
  expect(decodePage(bytes, 'Pod').metadata).toEqual({ resourceVersion: '7', continue: 'next' });
  expect(names(bytes.length)).toEqual(['a', 'b']);
  for (let length = 0; length < bytes.length - 4; length++) expect(() => names(length)).toThrow();
});

// The format has no checksum, so a changed letter is for TLS to catch. Lost, added or stray bytes are ours.
test.each(SEEDS)(
  'fuzzing: lost or added bytes never yield a wrong pod, and nothing crashes the model (seed %i)',
  (seed) => {
    const random = seeded(seed);
    for (let round = 0; round < 10; round++) {
      const object = podFrom(random, 'p');
      const bytes = frame('ADDED', object);
      const attempt = (...parts: Buffer[]) => {
        try {
          return protobufSplitter('Pod')(Buffer.concat([...parts, bytes]));
        } catch (error) {
          expect(error).toBeInstanceOf(Error);
          return [];
        }
      };
      for (let trial = 0; trial < 100; trial++) {
        const at = random.below(bytes.length);
        const noise = Buffer.from(Array.from({ length: 1 + random.below(8) }, () => random.below(256)));
        const [head, tail] = [bytes.subarray(0, at), bytes.subarray(at + noise.length)];
        for (const event of [...attempt(head, tail), ...attempt(head, noise, bytes.subarray(at))])
          expect(event.object).toEqual(object);
        for (const event of attempt(head, noise, tail)) if (event.object.metadata?.name) parsePod(event.object);
      }
    }
  },
);
