import { blindObserver } from '../../src/runtime/observer.js';

/** An observer that fails a scheduler which goes round in circles. Under a virtual clock that would hang the test. */
export function spinGuard(clock, attemptsMax = 200_000) {
  let [instant, attempts] = [0, 0];
  function attempted() {
    if (instant !== clock.now()) [instant, attempts] = [clock.now(), 0];
    if (++attempts > attemptsMax) throw new Error('the scheduler is spinning');
  }
  return { ...blindObserver, attempted };
}
