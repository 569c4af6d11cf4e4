import type { Report } from '../../simulation/report.js';
import { simulate, type SimulateOptions } from '../../simulation/simulate.js';
import { jsonLines, writePage } from '../output.js';
import type { SimulateFlags } from '../simulate.js';
import { print, progressLine, wantsColour } from '../terminal.js';
import { defaultWorkers } from '../workers.js';
import { readObjects, readSetup } from './input.js';
import { changeLines, reportLines } from './text.js';

export async function simulateInputs(
  inputs: readonly string[],
  flags: SimulateFlags,
  onPage: SimulateOptions['onPage'],
): Promise<Report> {
  const notes: string[] = [];
  const progress = progressLine();
  try {
    const setup = await readSetup(flags, notes);
    const given = inputs.length > 0 ? await readObjects(inputs, notes, progress) : [];
    if (flags.live) progress.show('Reading the cluster');
    // The client of a real cluster is slow to load.
    const live = flags.live ? await (await import('./live.js')).readLive(flags, notes) : undefined;
    const report = await simulate({
      ...setup,
      objects: live?.objects.concat(given) ?? given,
      kubernetesMinor: live?.minor ?? setup.kubernetesMinor,
      drain: flags.drain,
      removeNodes: flags.removeNodes,
      workers: defaultWorkers(),
      onProgress: (placed, pending) => progress.show(`Scheduling: ${placed} of ${pending} pods placed`),
      onPage,
    });
    return { ...report, notes: [...notes, ...report.notes] };
  } finally {
    progress.clear();
  }
}

export async function runSimulate(inputs: readonly string[], flags: SimulateFlags): Promise<void> {
  const startedAt = performance.now();
  const report = await simulateInputs(
    inputs,
    flags,
    flags.html === undefined ? undefined : (html) => writePage(flags.html!, html),
  );
  const isWhatIf = Boolean(flags.live ?? flags.drain ?? flags.removeNodes);
  await print(
    flags.output === 'json' ? jsonLines(report) : (isWhatIf ? changeLines : reportLines)(report, wantsColour()),
  );
  // Apart from the result, so that two runs can be compared with diff.
  process.stderr.write(`Simulated in ${((performance.now() - startedAt) / 1000).toFixed(2)} s.\n`);
}
