import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { timingOf } from '../../bench/measure.js';
import { assertValid } from '../../bench/validity.js';
import { parseNode } from '../../src/model/node.js';
import { parsePod } from '../../src/model/pod.js';
import { node, pod } from '../support/objects.js';
import { run } from './run.js';

function traceFolder(podRows: string) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'tutti-trace-'));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  const nodes = 'sn,cpu_milli,memory_mib,gpu,model\r\na,8000,8192,2,T4\r\nb,8000,8192,0,\r\n';
  fs.writeFileSync(path.join(folder, 'openb_node_list_all_node.csv'), nodes);
  const pods = `name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec\n${podRows}`;
  fs.writeFileSync(path.join(folder, 'openb_pod_list_tiny.csv'), pods);
  return folder;
}

test('every kind of case runs, checks its placements and feeds its ratio', async () => {
  const trace = traceFolder('p,1000,1024,1,500,T4|V100\nq,1000,1024,0,0,\nr,1000,1024,0,0,A10\n');
  const only = '^(?!change).*/(100|1000)/|change/100/(end|racks)|trace|shares';
  const { status, stdout, stderr } = await run('bench/main.ts', '--quick', '--json', '--only', only, '--trace', trace);
  expect(status, stderr).toBe(0);
  const { cases, ratios } = JSON.parse(stdout);
  const kindsOf = (names) => [...new Set(names.map((name) => name.split('/')[0]))].sort().join(' ');
  expect(kindsOf(cases.map(({ name }) => name))).toBe(
    'alike cards change claims constrained dump gang kernel loop mixed preemption shares topology trace',
  );
  expect(kindsOf(ratios.map(({ of }) => of))).toBe('cards claims gang kernel loop preemption');
  expect(ratios).toContainEqual(expect.objectContaining({ of: 'gang/1000/charged', to: 'gang/1000/oracle' }));
  expect(cases.filter(({ perSecond }) => !(perSecond > 0))).toEqual([]);
  expect(cases.at(-1).details).toEqual({ placed: 2, gpus: 1 });
  expect(cases.find(({ name }) => name === 'shares/tiny/packing').details.allocatedPercent).toBe(100);
});

test('a bad trace is refused by file, line and column', async () => {
  const { status, stderr } = await run('bench/main.ts', '--trace', traceFolder('p,lots,1024,2,1000,\n'));
  expect(status).toBe(1);
  expect(stderr).toMatch(/^error: .*tiny\.csv:2: cpu_milli is "lots", not a whole number\n$/);
});

test('the validity check catches an overfilled node', () => {
  const placed = ['a', 'b'].map((name) => ({ pod: parsePod(pod(name, { cpu: 5 })), node: 'n' }));
  expect(() => assertValid([parseNode(node('n', { cpu: 8 }))], [], placed)).toThrow(
    'b may not go on n: Insufficient cpu',
  );
});

test('samples give a 95% margin, unless there is only one', () => {
  expect(timingOf([9, 10, 11])).toEqual({ seconds: 10, samples: 3, margin: expect.closeTo(24.8, 1) });
  expect(timingOf([9])).toEqual({ seconds: 9, samples: 1, margin: undefined });
});
