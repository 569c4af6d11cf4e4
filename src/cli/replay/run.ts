import { replay } from '../../replay.js';
import { readTrace, TRACE_BYTES_MAX } from '../../sim/trace/csv.js';
import type { ReplayReport } from '../../sim/trace/report.js';
import type { OfflineFlags } from '../offline.js';
import { jsonLines, writePage } from '../output.js';
import { readWhole, sourceOf } from '../simulate/files.js';
import { readObjects, readSetup } from '../simulate/input.js';
import { print, progressLine } from '../terminal.js';
import { replayPage } from './page.js';
import { replayLines } from './text.js';

export async function runReplay(trace: string, inputs: readonly string[], flags: OfflineFlags): Promise<void> {
  const startedAt = performance.now();
  const notes: string[] = [];
  const progress = progressLine();
  let report: ReplayReport;
  try {
    const setup = await readSetup(flags, notes);
    const jobs = readTrace(await readWhole(trace, TRACE_BYTES_MAX), sourceOf(trace));
    const objects = await readObjects(inputs, notes, progress);
    const onProgress = (finished: number): void =>
      progress.show(`Replaying: ${finished} of ${jobs.length} jobs have ended`);
    report = await replay({ ...setup, objects, jobs, onProgress });
  } finally {
    progress.clear();
  }
  report = { ...report, notes: [...notes, ...report.notes] };
  if (flags.html !== undefined) await writePage(flags.html, replayPage(report));
  await print(flags.output === 'json' ? jsonLines(report) : replayLines(report));
  process.stderr.write(`Replayed in ${((performance.now() - startedAt) / 1000).toFixed(2)} s.\n`);
}
