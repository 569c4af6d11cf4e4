import Benchmark from 'benchmark';

export interface Timing {
  /** The mean of one run. */
  readonly seconds: number;
  /** Half the 95% confidence interval, as a percentage of the mean. Absent for a single sample. */
  readonly margin: number | undefined;
  readonly samples: number;
}

export interface Result extends Timing {
  /** How many pods one run decides on. */
  readonly pods: number;
  readonly details?: Readonly<Record<string, number>>;
}

export interface Case {
  readonly name: string;
  /** Throws if a placement is not valid. */
  run(): Promise<Result>;
  /** Set if it can run on the build in another folder. */
  readonly runIn?: (root: string) => Promise<Result>;
}

/** Student's t for a 95% interval, by the number of samples. */
const STUDENT_T = { 1: undefined, 3: 4.303, 7: 2.447, 20: 2.093 };
export type SampleCount = keyof typeof STUDENT_T;

const mean = (values: readonly number[]): number => values.reduce((sum, value) => sum + value) / values.length;

export function timingOf(times: readonly number[]): Timing {
  const [seconds, samples] = [mean(times), times.length];
  const t = STUDENT_T[samples as SampleCount];
  const error = Math.sqrt(mean(times.map((time) => (time - seconds) ** 2)) / (samples - 1));
  return { seconds, samples, margin: t && (100 * t * error) / seconds };
}

/** Times `work`, which must leave things as it found them, for about `seconds` after a warm-up. */
export async function measure(work: () => unknown, seconds: number): Promise<Timing> {
  const warmAt = performance.now() + 200 * seconds;
  while (performance.now() < warmAt) await work();
  return new Promise((resolve, reject) => {
    const benchmark = new Benchmark({
      defer: true,
      maxTime: seconds,
      minTime: seconds / 20,
      fn: (deferred: Benchmark.Deferred) =>
        void Promise.resolve()
          .then(work)
          .then(() => deferred.resolve(), reject),
      onComplete() {
        const { mean, rme, sample } = benchmark.stats;
        resolve({ seconds: mean, margin: rme, samples: sample.length });
      },
    });
    benchmark.run();
  });
}
