// A machine's speed drifts, so the sides of a close ratio are timed in turns and not one after the other.
import { causeOf } from '../dist/cli/errors.js';
import { type Case, type Result, timingOf } from './measure.js';
import { fail } from './output.js';
import { Session } from './session.js';

/** The same cases, each with a stage of its own. The first one to be run times them all. */
export function inTurns(session: Session, make: (session: Session) => Case[]): Case[] {
  const sides = make(session).map(({ name }, index) => {
    const own = new Session(session.sizes, session.seed);
    return { name, own, run: make(own)[index]!.run, results: [] as Result[] };
  });
  async function runAll(): Promise<void> {
    await session.close();
    for (let turn = 0; turn < session.sizes.turns; turn++)
      for (const { name, run, results } of sides)
        results.push(await run().catch((error) => fail(`${name}: ${causeOf(error)}`)));
    for (const { own } of sides) await own.close();
  }
  let done: Promise<void> | undefined;
  return sides.map(({ name, results }) => ({
    name,
    async run() {
      await (done ??= runAll());
      return { ...results.at(-1)!, ...timingOf(results.map(({ seconds }) => seconds)) };
    },
  }));
}
