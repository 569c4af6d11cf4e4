import type { Environment } from '@marcbachmann/cel-js';
import type { Device } from '../devices.js';
import { createEnvironment } from './environment.js';
import { Meter } from './meter.js';
import { rewrite } from './rewrite.js';
import { deviceValue } from './values.js';

/** Kubernetes' limit for one evaluation. */
const COST_LIMIT = 1_000_000;
/** What each further device adds to the allowance, so that a costly selector cannot spend the limit on every one. */
const COST_PER_DEVICE = 2000;
const LONGEST_ERROR = 200;

const meter = new Meter();
let environment: Environment | undefined;

/** True, false, or why the selector failed. */
export type Answer = boolean | string;

const describe = (error: unknown): string =>
  (error instanceof Error ? error.message : String(error)).split('\n')[0]!.slice(0, LONGEST_ERROR);

/** One CEL selector, with its answer for each device that it has met. */
export class Program {
  /** Why it can judge no device at all. */
  problem: string | undefined;
  readonly #run: ((context: { device: unknown }) => unknown) | undefined;
  readonly #byDevice = new WeakMap<Device, Answer>();
  readonly #byDriver: Map<string, Answer> | undefined;
  #allowance = COST_LIMIT;

  constructor(readonly expression: string) {
    environment ??= createEnvironment(meter);
    try {
      const { source, driverOnly } = rewrite(environment, expression);
      const parsed = environment.parse(source);
      const { error } = parsed.check();
      if (error) this.problem = describe(error);
      this.#run = parsed;
      this.#byDriver = driverOnly ? new Map() : undefined;
    } catch (error) {
      this.problem = describe(error);
    }
  }

  test(device: Device): Answer {
    let answer = this.problem ?? (this.#byDriver ? this.#byDriver.get(device.driver) : this.#byDevice.get(device));
    if (answer !== undefined) return answer;
    answer = this.#evaluate(device);
    if (this.#byDriver) this.#byDriver.set(device.driver, answer);
    else this.#byDevice.set(device, answer);
    return answer;
  }

  #evaluate(device: Device): Answer {
    meter.left = Math.min(COST_LIMIT, this.#allowance + COST_PER_DEVICE);
    let answer: Answer;
    try {
      const result = this.#run!({ device: deviceValue(device) });
      answer = typeof result === 'boolean' ? result : 'its result is not a bool';
    } catch (error) {
      answer = describe(error);
    }
    this.#allowance = meter.left;
    return meter.left < 0 ? (this.problem = 'the cost limit was exceeded') : answer;
  }
}
