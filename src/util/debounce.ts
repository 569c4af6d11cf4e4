/** How long replacements wait for the others that do not exist yet. */
const GRACE_MS = 3000;
/** Caps the grace, which each loss renews, so that a gang that keeps losing members still gets replacements. */
const LONGEST_GRACE_MS = 10_000;
/** An incomplete gang's pods get their condition once no member has arrived for this long. */
const QUIET_MS = 500;
/** If members keep arriving, the condition is written after this long, and then at doubling intervals. */
const FIRST_REPORT_MS = 5000;
/** Each pod's condition costs a write, so the delay is at least this much for each waiting pod. */
const REPORT_MS_PER_POD = 10;

/** Tracks when a gang's members arrive or are lost, to delay scheduling and reporting until it is stable. */
export class Debounce {
  /** The first and the last of the present run of changes. */
  #first = 0;
  #last = 0;

  stir(now: number): void {
    this.#first = now < this.settledAt ? Math.min(this.#first, now) : now;
    this.#last = now;
  }

  /** Called when the gang is complete, so that the next change begins a new run. */
  end(): void {
    this.#first = Infinity;
  }

  /** When no more members are expected. */
  get settledAt(): number {
    return this.#last + GRACE_MS;
  }

  /** When the replacements that exist go ahead of the rest. */
  get repairAt(): number {
    return Math.min(this.settledAt, this.#first + LONGEST_GRACE_MS);
  }

  /** When to write, on this many waiting members, why their gang cannot be planned. */
  tellAt(pods: number): number {
    let delay = FIRST_REPORT_MS;
    while (delay < pods * REPORT_MS_PER_POD || this.#first + delay < this.#last) delay *= 2;
    return Math.min(this.#last + QUIET_MS, this.#first + delay);
  }
}
