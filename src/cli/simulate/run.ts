import { writeFile } from 'node:fs/promises';
import type { ApiObject } from '../../model/kinds.js';
import { silentLog, type Log } from '../../runtime/log.js';
import { NotManifests, parseManifests } from '../../sim/input/manifests.js';
import type { Report } from '../../sim/report.js';
import { simulate } from '../../simulation.js';
import { loadConfig } from '../config/load.js';
import { causeOf, UsageError } from '../errors.js';
import type { SimulateFlags } from '../simulate.js';
import { print, printable, progressLine, wantsColour } from '../terminal.js';
import { defaultWorkers } from '../workers.js';
import { readInputs } from './files.js';
import { reportLines } from './text.js';

export async function runSimulate(inputs: readonly string[], flags: SimulateFlags): Promise<void> {
  if (flags.like !== undefined && flags.addNodes === undefined) throw new UsageError('--like needs --add-nodes');
  const startedAt = performance.now();
  const notes: string[] = [];
  const note: Log['info'] = (message, fields = {}) =>
    notes.push([flags.config, message, ...Object.values(fields)].join(': '));
  const config = flags.config ? await loadConfig(flags.config, { ...silentLog, info: note }) : undefined;
  if (config?.extenders.length) notes.push(`${flags.config}: extenders are not called in a simulation`);

  const progress = progressLine();
  let report: Report;
  try {
    const files: ApiObject[][] = [];
    for await (const { source, bytes, wasNamed } of readInputs(inputs)) {
      progress.show(`Reading ${printable(source)}`);
      try {
        files.push(parseManifests(bytes, source));
      } catch (error) {
        if (wasNamed || !(error instanceof NotManifests)) throw error;
        notes.push(`skipped ${source}, which holds no Kubernetes object`);
      }
    }
    const objects = files.flat();
    if (objects.length === 0) throw new Error(`${inputs.join(', ')}: the input holds no Kubernetes object`);
    report = await simulate({
      objects,
      workers: defaultWorkers(),
      settings: config?.settings,
      kubernetesMinor: flags.emulatedVersion,
      addNodes: flags.addNodes === undefined ? undefined : { count: flags.addNodes, like: flags.like },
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

async function writePage(file: string, html: string): Promise<void> {
  await writeFile(file, html).catch((cause: unknown) => {
    throw new Error(`cannot write --html ${file}: ${causeOf(cause)}`, { cause });
  });
}

/** One line for each item, so that a million of them need no single string. */
function* jsonLines(report: Report): Iterable<string> {
  const fields: [string, unknown][] = Object.entries(report);
  yield '{';
  for (const [index, [key, value]] of fields.entries()) {
    const comma = index < fields.length - 1 ? ',' : '';
    if (Array.isArray(value) && value.length > 0) {
      yield `  "${key}": [`;
      for (const [at, item] of value.entries()) yield `    ${JSON.stringify(item)}${at < value.length - 1 ? ',' : ''}`;
      yield `  ]${comma}`;
    } else {
      yield `  "${key}": ${JSON.stringify(value)}${comma}`;
    }
  }
  yield '}';
}
