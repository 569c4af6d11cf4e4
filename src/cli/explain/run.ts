import { explain } from '../../inspect/explain/explain.js';
import type { Explanation } from '../../inspect/explain/explanation.js';
import type { Question } from '../../inspect/explain/subject.js';
import type { ExplainFlags } from '../explain.js';
import { look } from '../look.js';
import { print, wantsColour } from '../terminal.js';
import { explanationLines } from './text.js';

export async function runExplain(subject: Omit<Question, 'namespace'>, flags: ExplainFlags): Promise<void> {
  const answer = await look(flags, async ({ cache, decider, namespace, notes, hasExtenders }): Promise<Explanation> => {
    const found = await explain(cache, decider, { ...subject, namespace: namespace! });
    const unasked = hasExtenders && found.line ? ['Extenders were not asked.'] : [];
    return { ...found, notes: [...found.notes, ...notes, ...unasked] };
  });
  await print(flags.output === 'json' ? [JSON.stringify(answer, null, 2)] : explanationLines(answer, wantsColour()));
}
