/** How long replacements wait for the others that do not exist yet. */
const GRACE_MS = 3000;
/** Each loss renews the grace, so a gang that keeps losing members would otherwise never get one back. */
const LONGEST_GRACE_MS = 10_000;
/** A gang that is still being created is not told so, pod by pod, until its members stop coming. */
const QUIET_MS = 500;
/** If they keep coming, it is told after this long, and ever more rarely. */
const FIRST_WORD_MS = 5000;
/** Telling costs a write for each pod, so members that come faster than this are left to arrive. */
const WORD_MS_PER_POD = 10;

/** When a gang's members have begun to wait or been lost, and so how long it is given to settle. */
export class Debounce {
  /** The first and the last of the present run of changes. */
  #first = 0;
  #last = 0;

  stir(now: number): void {
    this.#first = now < this.settledAt ? Math.min(this.#first, now) : now;
    this.#last = now;
  }

  /** The gang lacks nothing, so the next change begins a new run. */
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

  /** When this many waiting members are told why their gang cannot be planned. */
  tellAt(pods: number): number {
    let delay = FIRST_WORD_MS;
    while (delay < pods * WORD_MS_PER_POD || this.#first + delay < this.#last) delay *= 2;
    return Math.min(this.#last + QUIET_MS, this.#first + delay);
  }
}
