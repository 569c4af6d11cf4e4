import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { replayPage } from '../../src/cli/replay/page.js';
import { Recording } from '../../src/inspect/recording.js';
import { replay } from '../../src/replay.js';
import { readTrace, TRACE_HEADER, traceRow } from '../../src/sim/trace/csv.js';
import { BINARY, scratchFolder } from '../support/live.js';
import { node } from '../support/objects.js';
import { gpuNodes } from '../support/sharing.js';
import { World } from '../support/world.js';
import { HOUR, lasting, limited } from './world.js';

const HEADER = 'job,submit_s,duration_s,gpus,queue,priority,limit_s';
const read = (text) => readTrace(Buffer.from(text), 'jobs.csv');
const play = (rows, nodes = 2) => replay({ objects: gpuNodes(nodes), jobs: read([HEADER, ...rows].join('\n')) });
const starts = ({ jobs }) => Object.fromEntries(jobs.map(({ job, start }) => [job, start]));

test('a short job is backfilled, a long one waits, and each is told when', async () => {
  const report = await play([
    'old,0,3000,8,,,3600',
    'big,10,600,16,,,900',
    'long,400,600,8,,,7200',
    'short,500,600,8,,,900',
  ]);
  expect(starts(report)).toEqual({ old: 0, big: 3000, long: 3600, short: 500 });
  expect(report.jobs[1]).toMatchObject({ nodes: expect.arrayContaining(['n0', 'n1']), latestStart: 3600 });
  expect(report.total).toMatchObject({ jobs: 4, evictions: 0, gpuHours: 12, waitSeconds: { max: 3200 } });
});

test('an evicted job starts again, one that passes its limit ends, and one that meets it has finished', async () => {
  const report = await play(
    ['low,0,1000,8,,0,', 'high,100,200,8,,5,200', 'over,2000,500,8,,0,100', 'huge,2000,1,64,,0,'],
    1,
  );
  expect(starts(report)).toEqual({ low: 300, high: 100, over: 2000, huge: null });
  expect(report.total).toMatchObject({ evictions: 1, stoppedAtLimit: 1, neverStarted: 1 });
  expect(report.notes).toEqual([expect.stringContaining('job huge')]);
});

test('the example replays, and its page keeps names as text', async () => {
  const folder = scratchFolder();
  const args = [
    BINARY,
    'replay',
    'examples/replay/jobs.csv',
    'examples/replay/nodes.yaml',
    '--html',
    path.join(folder, 'page.html'),
  ];
  const stdout = execFileSync(process.execPath, args, { encoding: 'utf8', stdio: 'pipe' });
  expect(stdout).toContain('12 jobs ran on 32 nvidia.com/gpu.');
  expect(fs.readFileSync(path.join(folder, 'page.html'), 'utf8')).toContain('GPUs waited for');
  const report = await play(['a,0,1,1,,,']);
  expect(replayPage({ ...report, notes: ['<script>'] })).not.toContain('<script>');
});

describe('reading a trace', () => {
  const clean = read('job,submit_s,duration_s,gpus\na,0,1.5,8\nb,5,60,1\n');

  test.for([
    ['semicolons and decimal commas', 'job;submit_s;duration_s;gpus\r\na;0;1,5;8\r\nb;5;60;1\r\n'],
    ['a byte-order mark and other letter case', '\ufeffJob,Submit_S,DURATION_S,GPUs\na,0,1.5,8\nb,5,60,1'],
    [
      'empty rows, a title and another order',
      'Last month\n\ngpus,job,submit_s,duration_s\n1,b,5,60\n,,,\n\n8,a,0,1.5\n',
    ],
    ['UTF-16', Buffer.from('\ufeffjob\tsubmit_s\tduration_s\tgpus\na\t0\t1.5\t8\nb\t5\t60\t1', 'utf16le')],
  ])('%s change nothing', ([, text]) => expect(read(text)).toEqual(clean));

  test.for([
    ['job,submit_s,duration_s,gpus\na,0,1,8\n\nb,0,soon,8', /^jobs.csv:4: column 3 \(duration_s\) is "soon"/],
    ['job,submit_s,duration_s,gpus\na,0,"1,500",8', /^jobs.csv:2: column 3 .* thousands/],
    ['job,submit_s,duration_s,gpus\na,0,1,8\na,0,1,8', /^jobs.csv:3: column 1 .* as on line 2/],
    ['job;submit_s;duration_s;gpus\na;0;19.000;8', /^jobs.csv:2: column 3 .* thousands/],
    ['job,submit_s,duration_s,gpus\na,0,1,8\nb,1,1,2\nTotal,1,2,10', /^jobs.csv:4: .* sums those above/],
    ['job,submit_s,gpus\na,0,8', /the header lacks duration_s/],
  ])('%j is refused', ([text, want]) => expect(() => read(text)).toThrow(want));

  test('a queue is the same in any letter case', () => {
    const jobs = read('job,submit_s,duration_s,gpus,queue\na,0,1,8,Vision\nb,0,1,8,vision');
    expect(jobs.map(({ queue }) => queue)).toEqual(['vision', 'vision']);
  });

  test('a name that begins like a formula is written as text, and read back', () => {
    const job = { job: '=cmd()', submit_s: 0, duration_s: 1, gpus: 1, queue: '-a,b', priority: -1, limit_s: 5 };
    expect(traceRow(job)).toBe(`'=cmd(),0,1,1,"'-a,b",-1,5\n`);
    expect(read(TRACE_HEADER + traceRow(job))).toEqual([job]);
  });
});

test('a gang takes the largest nodes of which there are enough, at any priority', async () => {
  const objects = [...gpuNodes(4), node('large', { gpu: 16 }), node('out', { gpu: 32, spec: { unschedulable: true } })];
  const { jobs } = await replay({ objects, jobs: read(`${HEADER}\none,0,60,16,,,\nfour,100,60,32,,2000001000,`) });
  expect(jobs.map(({ start }) => start)).toEqual([0, 100]);
  expect(jobs[0].nodes).toEqual(['large']);
});

test('a job that outran its limit is recorded with one that a replay would not cut short', async () => {
  const world = await new World(gpuNodes(1), lasting('long', undefined, limited('1h'))).start({ settleMs: 0 });
  const jobs = [];
  new Recording((await world.settle(1000)).scheduler.cache, (job) => jobs.push(job));
  await (await world.settle(10 * HOUR - 1000)).finish('long').settle();
  expect(jobs).toMatchObject([{ limitMs: 10 * HOUR }]);
});
