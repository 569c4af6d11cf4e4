import { blindObserver } from '../../src/runtime/observer.js';

const ATTEMPTS_AT_ONE_INSTANT_MAX = 200_000;

/** An observer that fails a scheduler which goes round in circles. Under a virtual clock that would hang the test. */
export function spinGuard(clock) {
  let [instant, attempts] = [0, 0];
  function attempted() {
    if (instant !== clock.now()) [instant, attempts] = [clock.now(), 0];
    if (++attempts > ATTEMPTS_AT_ONE_INSTANT_MAX) throw new Error('the scheduler is spinning');
  }
  return { ...blindObserver, attempted };
}
