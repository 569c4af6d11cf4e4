/** When each of the two renewing threads began its last successful write of the Lease. 0 while not leading. */
export class Renewals {
  readonly #times: BigInt64Array;

  constructor(readonly buffer = new SharedArrayBuffer(16)) {
    this.#times = new BigInt64Array(buffer);
  }

  get byElector(): number {
    return Number(Atomics.load(this.#times, 0));
  }

  set byElector(at: number) {
    Atomics.store(this.#times, 0, BigInt(Math.floor(at)));
  }

  set byCover(at: number) {
    Atomics.store(this.#times, 1, BigInt(Math.floor(at)));
  }

  get latest(): number {
    return Math.max(this.byElector, Number(Atomics.load(this.#times, 1)));
  }
}
