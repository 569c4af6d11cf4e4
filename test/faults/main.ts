// `npm run faults -- --seeds 1-10000` runs a range. `SEED=7 npm run faults` replays one, step by step.
import { parseArgs } from 'node:util';
import { describeFailure, runSeed } from './run.js';

const PROGRESS_EVERY = 500;

const replayed = process.env.SEED;
const { seeds } = parseArgs({ options: { seeds: { type: 'string', default: replayed || '1-1000' } } }).values;
const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(seeds)?.map((part) => part && Number(part)) ?? [];
if (!(first <= last)) {
  console.error(`"${seeds}" is neither a seed nor a range such as 1-10000`);
  process.exit(2);
}

const began = performance.now();
let failures = 0;
for (let seed = first; seed <= last; seed++) {
  const violation = await runSeed(seed, replayed && first === last ? console.log : undefined);
  if (seed % PROGRESS_EVERY === 0 && seed < last) console.error(`seed ${seed}, up to ${last}`);
  if (!violation) continue;
  failures++;
  console.log(describeFailure(seed, violation));
}
const count = last - first + 1;
const ms = performance.now() - began;
console.log(
  `${count - failures} of ${count} seeds passed in ${(ms / 1000).toFixed(1)} s, ${(ms / count).toFixed(1)} ms a seed`,
);
process.exitCode = failures > 0 ? 1 : 0;
