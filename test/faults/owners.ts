// The controllers and users that make a scenario's pods, and make them again.
import { hasSucceeded } from './history.js';
import { groupManifest, podManifest } from './manifests.js';
import type { Job } from './types.js';

export class Owners {
  #run;
  #serial = 0;
  #replaced = new Set();
  /** The jobs whose groups have not been admitted yet, by name. */
  podless = new Map<string, Job>();
  /** For each job whose driver has not been bound yet, the indexes of its executors. */
  #executors = new Map<Job, number[]>();

  constructor(run) {
    this.#run = run;
    run.history.onPod.push((pod) => this.#replace(pod));
    run.history.onPod.push(({ job }, bound) => bound && job.promised && this.#makeExecutors(job));
    run.cluster.onChange(({ kind, after }) => {
      const job =
        kind === 'volcanoGroup' && after?.status?.phase === 'Inqueue' && this.podless.get(after.metadata.name);
      if (job && this.podless.delete(job.name)) this.#makePods(job, 300);
    });
    for (const job of run.scenario.jobs)
      if (job.arrivesAt !== undefined) run.clock.after(job.arrivesAt, () => this.submit(job));
  }

  /** Raises the minimum of a job with a PodGroup, and adds a member to meet it. */
  grow(job) {
    job.minimum++;
    job.shapes.push(job.shapes.at(-1));
    this.#run.cluster.apply(groupManifest(job));
    if (!this.podless.has(job.name)) this.#create(job, job.shapes.length - 1);
  }

  /** The group may come after its pods, and the pods one by one. */
  submit(job, spreadMs = this.#run.random.pick([1, 1, 300, 5000])) {
    const { random, clock, cluster } = this.#run;
    if (job.promised) this.#executors.set(job, [...job.shapes.keys()].slice(1));
    if (groupManifest(job)) clock.after(random.below(spreadMs), () => cluster.apply(groupManifest(job)));
    if (job.admittedFor) this.podless.set(job.name, job);
    else this.#makePods(job, spreadMs);
  }

  #makePods(job: Job, spreadMs: number): void {
    const { random, clock, weather } = this.#run;
    for (const index of job.shapes.keys()) {
      if (weather.brings('poisoned')) weather.poisoned.add(`${job.name}/${index}`);
      if (index === 0 || !job.promised) clock.after(random.below(spreadMs), () => this.#create(job, index));
    }
  }

  #makeExecutors(job: Job): void {
    const { random, clock } = this.#run;
    for (const index of this.#executors.get(job)?.splice(0) ?? [])
      clock.after(random.pick([0, 2000, 20_000, 50_000, 90_000]), () => this.#create(job, index));
  }

  #create(job, index) {
    const suffix = job.replaces === 'new-name' ? `${index}-${this.#serial++}` : index;
    const { cluster, claims } = this.#run;
    cluster.apply(podManifest(job, index, suffix, claims.make(job, job.shapes[index])));
  }

  #replace(pod) {
    const { random, clock, cluster } = this.#run;
    const { job, index } = pod;
    if (pod.endedAt === Infinity || hasSucceeded(pod) || job.replaces === 'never' || this.#replaced.has(pod)) return;
    if (job.replaces === 'same-name' && !pod.gone) {
      if (pod.phase === 'Failed') clock.after(0, () => pod.gone || cluster.delete(pod.address));
      return;
    }
    this.#replaced.add(pod);
    clock.after(random.pick([0, 50, 1000, 8000]), () => this.#create(job, index));
  }
}
