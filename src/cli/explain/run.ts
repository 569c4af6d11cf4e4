import { explain } from '../../inspect/explain/explain.js';
import type { Explanation, Subject } from '../../inspect/explain/explanation.js';
import type { ExplainFlags } from '../explain.js';
import { openViewer } from '../open-viewer.js';
import { print, progressLine, wantsColour } from '../terminal.js';
import { explanationLines } from './text.js';

export async function runExplain(subject: Omit<Subject, 'namespace'>, flags: ExplainFlags): Promise<void> {
  const { viewer, namespace, hasExtenders } = await openViewer(flags);
  const progress = progressLine();
  let answer: Explanation;
  try {
    progress.show('Reading the cluster');
    await viewer.loaded;
    progress.show('Planning');
    answer = await Promise.race([
      viewer.read((scheduler) =>
        explain(scheduler, viewer.api, { ...subject, namespace: flags.namespace || namespace }),
      ),
      viewer.scheduler.failed.then((fault) => Promise.reject(fault)),
    ]);
  } finally {
    progress.clear();
  }
  if (hasExtenders && answer.line) answer = { ...answer, notes: [...answer.notes, 'Extenders were not asked.'] };
  await print(flags.output === 'json' ? [JSON.stringify(answer, null, 2)] : explanationLines(answer, wantsColour()));
}
