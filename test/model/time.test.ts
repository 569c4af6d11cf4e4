import { expect, test } from 'vitest';
import { parseGroup } from '../../src/model/group.js';
import { parseNode, sameNode } from '../../src/model/node.js';
import { parsePod } from '../../src/model/pod.js';
import { parseQueue } from '../../src/model/queue.js';

const limited = (limit) => ({ metadata: { name: 'x', annotations: { 'tutti.scheduler/time-limit': limit } } });
const closing = (from) =>
  parseNode({ metadata: { name: 'n', annotations: { 'tutti.scheduler/unavailable-from': from } } });

test('a pod states its limit by an annotation or a deadline', () => {
  const spec = { restartPolicy: 'Always' };
  expect(parsePod({ metadata: { name: 'x' }, spec }).canEnd).toBe(false);
  expect(parsePod({ ...limited('1h30m'), spec })).toMatchObject({
    lifetime: { timeLimitMs: 5_400_000, deadlineMs: undefined, graceMs: 30_000 },
  });
  expect(
    parsePod({
      metadata: { name: 'x' },
      spec: { ...spec, activeDeadlineSeconds: 60, terminationGracePeriodSeconds: 0 },
    }),
  ).toMatchObject({ lifetime: { timeLimitMs: undefined, deadlineMs: 60_000, graceMs: 0 } });
});

test('groups and queues state limits too', () => {
  expect(parseGroup('pluginsGroup', limited('2h')).spec.timeLimitMs).toBe(7_200_000);
  expect(parseQueue('volcanoQueue', limited(' 45s ')).timeLimitMs).toBe(45_000);
});

test.each(['2d', '3600', '0', '-1h', '10ms', '99999h'])('the limit %s is refused by name', (limit) => {
  const want = `tutti.scheduler/time-limit is "${limit}", but must be a duration from 1s to 87600h, such as 90m or 48h`;
  expect(parsePod(limited(limit)).problem).toBe(want);
  expect(parseGroup('pluginsGroup', limited(limit)).spec.problem).toBe(want);
  expect(parseQueue('volcanoQueue', limited(limit)).problem).toBe(want);
});

test.each([
  ['2030-01-02T03:04:05Z', Date.UTC(2030, 0, 2, 3, 4, 5)],
  ['2030-01-02t03:04:05.5z', Date.UTC(2030, 0, 2, 3, 4, 5, 500)],
  ['2030-01-02 03:04:05+02:00', Date.UTC(2030, 0, 2, 1, 4, 5)],
  ['2030-01-02T03:04:05', NaN],
  ['2030-02-30T00:00:00Z', NaN],
  ['2030-13-01T00:00:00Z', NaN],
  ['01/02/2030', NaN],
])('maintenance from %s', (from, want) => {
  expect(closing(from).unavailableFrom).toBe(want);
  expect(sameNode(closing(from), closing(from))).toBe(true);
  expect(sameNode(closing(from), closing(undefined))).toBe(false);
});
