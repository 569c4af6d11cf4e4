import type { Report } from '../../sim/report.js';
import { simulate } from '../../simulation.js';
import { jsonLines, writePage } from '../output.js';
import type { SimulateFlags } from '../simulate.js';
import { print, progressLine, wantsColour } from '../terminal.js';
import { defaultWorkers } from '../workers.js';
import { readObjects, readSetup } from './input.js';
import { reportLines } from './text.js';

export async function runSimulate(inputs: readonly string[], flags: SimulateFlags): Promise<void> {
  const startedAt = performance.now();
  const notes: string[] = [];
  const progress = progressLine();
  let report: Report;
  try {
    report = await simulate({
      ...(await readSetup(flags, notes)),
      objects: await readObjects(inputs, notes, progress),
      workers: defaultWorkers(),
      onProgress: (placed, pending) => progress.show(`Scheduling: ${placed} of ${pending} pods placed`),
      onPage: flags.html === undefined ? undefined : (html) => writePage(flags.html!, html),
    });
  } finally {
    progress.clear();
  }
  report = { ...report, notes: [...notes, ...report.notes] };
  await print(flags.output === 'json' ? jsonLines(report) : reportLines(report, wantsColour()));
  // Apart from the result, so that two runs can be compared with diff.
  process.stderr.write(`Simulated in ${((performance.now() - startedAt) / 1000).toFixed(2)} s.\n`);
}
