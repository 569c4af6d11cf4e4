// `npm run faults -- --seeds 1-10000` runs a range. `SEED=7 npm run faults` replays one, step by step.
import { fork } from 'node:child_process';
import { on } from 'node:events';
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { describeFailure, profileOf, runSeed } from './run.js';

const PROGRESS_EVERY = 500;
/** Fewer seeds than this do not pay for starting another process. */
const SEEDS_PER_PROCESS = 10;

const replayed = process.env.SEED;
const { values: options } = parseArgs({
  options: {
    seeds: { type: 'string', default: replayed || '1-1000' },
    profile: { type: 'string' },
    jobs: { type: 'string', default: `${availableParallelism()}` },
  },
});

function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}

const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(options.seeds)?.map((part) => part && Number(part)) ?? [];
if (!(first <= last)) refuse(`"${options.seeds}" is neither a seed nor a range such as 1-10000`);
if (!/^[1-9]\d*$/.test(options.jobs)) refuse(`--jobs is "${options.jobs}", but must be a whole number of 1 or more`);
if (![undefined, 'small', 'full'].includes(options.profile))
  refuse(`--profile is "${options.profile}", but must be small or full`);

const play = (seed: number) => runSeed(seed, { print: replayed && first === last ? console.log : undefined });

if (process.send) {
  process.on('message', async (seed: number) => process.send!({ violation: await play(seed) }));
  process.send({});
} else await playAll();

async function playAll(): Promise<void> {
  const all = Array.from({ length: last - first + 1 }, (_, index) => first + index);
  const seeds = all.filter((seed) => !options.profile || profileOf(seed) === options.profile);
  if (seeds.length === 0) refuse(`none of the seeds ${options.seeds} has the ${options.profile} profile`);
  const left = seeds.values();
  const began = performance.now();
  let [done, failures] = [0, 0];
  const drain = async (playOne: typeof play): Promise<void> => {
    for (const seed of left) {
      const violation = await playOne(seed);
      if (++done % PROGRESS_EVERY === 0 && done < seeds.length) console.error(`${done} of ${seeds.length} seeds`);
      if (!violation) continue;
      failures++;
      console.log(describeFailure(seed, violation));
    }
  };
  const drainInChild = async (): Promise<void> => {
    const child = fork(process.argv[1], process.argv.slice(2));
    const replies = on(child, 'message');
    child.on('exit', (code) => code === 0 || refuse('a process that was running seeds has died'));
    await replies.next();
    await drain(async (seed) => (child.send(seed), (await replies.next()).value[0].violation));
    child.disconnect();
  };
  const jobs = Math.min(Number(options.jobs), Math.ceil(seeds.length / SEEDS_PER_PROCESS));
  await (jobs === 1 ? drain(play) : Promise.all(Array.from({ length: jobs }, drainInChild)));

  const ms = performance.now() - began;
  const time = `${(ms / 1000).toFixed(1)} s, ${(ms / done).toFixed(1)} ms a seed`;
  console.log(`${done - failures} of ${done} seeds passed in ${time}`);
  process.exitCode = failures > 0 ? 1 : 0;
}
