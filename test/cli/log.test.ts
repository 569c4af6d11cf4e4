import { expect, test } from 'vitest';
import { createLog } from '../../src/cli/log.js';

function capture(format, verbosity) {
  const lines = [];
  return { lines, log: createLog(format, verbosity, (line) => lines.push(line)) };
}

test("text has klog's layout, and a user's text stays on its line", () => {
  const { log, lines } = capture('text', 0);
  log.error('Cannot bind', { pod: 'a"\nE0101 \u001b[31m\u009b\u2028', tries: 2, absent: undefined });
  expect(lines[0]).toMatch(/^E\d{4} \d\d:\d\d:\d\d\.\d{6} +\d+ tutti:0\] /);
  expect(lines[0].split('] ')[1]).toBe('"Cannot bind" pod="a\\"\\nE0101 \\u001b[31m\\u009b\\u2028" tries=2\n');
});

test('JSON has the level of each line, up to the verbosity', () => {
  const { log, lines } = capture('json', 2);
  log.info('a', { pod: 'p\n' });
  log.verbose(2, 'b');
  log.verbose(3, 'c');
  log.error('d');
  const ts = expect.any(Number);
  expect(lines.map((line) => JSON.parse(line))).toEqual([
    { ts, msg: 'a', v: 0, pod: 'p\n' },
    { ts, msg: 'b', v: 2 },
    { ts, msg: 'd' },
  ]);
});
