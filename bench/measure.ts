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
