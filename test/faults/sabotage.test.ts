// The simulation can fail: promises are broken on purpose, by patching the scheduler from here, and must be caught.
import { expect, onTestFinished, test } from 'vitest';
import { BindingCycles } from '../../src/apply/binding-cycles.js';
import { Committer } from '../../src/apply/commit/committer.js';
import { Recovery } from '../../src/apply/recovery.js';
import { Cards } from '../../src/cache/cards.js';
import { Ledger } from '../../src/cache/ledger.js';
import { Pdbs } from '../../src/cache/pdbs.js';
import { Pods } from '../../src/cache/pods.js';
import { Precedence } from '../../src/cache/precedence.js';
import { Quotas } from '../../src/cache/quota/quotas.js';
import { MinResources } from '../../src/cycle/min-resources.js';
import { Planner } from '../../src/plan/planner.js';
import { Spread } from '../../src/plan/plugins/spread.js';
import { SchedulingQueue } from '../../src/queue/scheduling-queue.js';
import { Reporter } from '../../src/report/reporter.js';
import { profileOf, runSeed } from './run.js';

const SEEDS_MAX = 400;

/** Replaces a method. `replacement` is given the real one, bound, and then the arguments. */
function patch(owner, method, replacement) {
  const real = owner.prototype[method];
  owner.prototype[method] = function (...args) {
    return replacement.call(this, real.bind(this), ...args);
  };
  onTestFinished(() => void (owner.prototype[method] = real));
}

const cases = [
  {
    name: 'a terminating pod gives up its room',
    seed: 6,
    sabotage: () => patch(Pods, 'put', (put, uid, pod) => put(uid, pod?.terminating ? undefined : pod)),
    want: /^overcommit: .* breaks the node's/,
  },
  {
    name: 'a retry does not look at its node again',
    seed: 8,
    sabotage() {
      const nodes = new WeakMap();
      patch(BindingCycles, 'roomFor', (roomFor, pod) => nodes.get(pod) ?? nodes.set(pod, roomFor(pod)).get(pod));
    },
    want: /^overcommit: .* known to be gone or cordoned/,
  },
  {
    name: 'caps are ignored',
    seed: 47,
    sabotage: () => patch(Quotas, 'excess', () => []),
    want: /^overcommit: .* past its cap/,
  },
  {
    name: 'a gang that does not fit starts without its last member',
    seed: 2,
    sabotage: () =>
      patch(Planner, 'plan', async (plan, unit) => {
        const decision = await plan(unit);
        const short = decision.result === 'no-room' && unit.members.length > 1;
        return short ? plan({ ...unit, members: unit.members.slice(0, -1) }) : decision;
      }),
    want: /^partial: .* could not fit/,
  },
  {
    name: 'a new leader does not look for unfinished commits',
    seed: 72,
    sabotage: () => patch(Recovery, 'takeOver', () => {}),
    want: /^partial: .* neither completed nor was rolled back/,
  },
  {
    name: 'freed room wakes nobody',
    seed: 1,
    sabotage: () => patch(SchedulingQueue, 'wake', () => {}),
    want: /^waiting: /,
  },
  {
    name: 'a commit that completed is rolled back',
    seed: 1,
    sabotage: () =>
      patch(Committer, 'commit', async function (commit, plan, claims) {
        const outcome = await commit(plan, claims);
        const [first, ...rest] = plan.placements.map(({ pod }) => pod);
        if (outcome.result === 'completed' && rest.length > 0) await this.rollBack([first], 'for no good reason');
        return outcome;
      }),
    want: /^deletion: .* had been whole/,
  },
  {
    name: 'a delete names no UID',
    seed: 3,
    sabotage: () =>
      patch(Committer, 'rollBack', (rollBack, members, message) =>
        rollBack(
          members.map((pod) => ({ ...pod, uid: undefined, disruption: 'GangRollbackByScheduler' })),
          message,
        ),
      ),
    want: /^deletion: .* without its UID/,
  },
  {
    name: 'a one-sided link is ignored',
    seed: 10,
    sabotage: () =>
      patch(Planner, 'plan', (plan, unit) =>
        plan(
          /has not started/.test(unit.blocked?.message) ? { ...unit, blocked: undefined, members: unit.pods } : unit,
        ),
      ),
    want: /^link: /,
  },
  {
    name: 'minResources need not fit',
    seed: 53,
    sabotage: () =>
      patch(Planner, 'tryMembers', (tryMembers, unit, ...rest) => tryMembers({ ...unit, needs: [] }, ...rest)),
    want: /^promise: .* could not fit/,
  },
  {
    name: 'no room is kept for executors',
    seed: 50,
    sabotage: () => patch(MinResources, 'after', () => []),
    want: /^promise: .* into the room kept/,
  },
  {
    name: "a retry ignores another scheduler's binds",
    seed: 51,
    sabotage: () =>
      patch(Ledger, 'charge', (charge, pod, nodeInfo) => {
        charge(pod, nodeInfo);
        // Undoes the step by which the node shows that it has changed.
        if (pod.schedulerName === 'other') nodeInfo.version--;
      }),
    want: /^overcommit: .* breaks the node's/,
  },
  {
    name: 'budgets are ignored',
    seed: 93,
    sabotage: () => patch(Pdbs, 'covering', () => []),
    want: /^eviction: the budget/,
  },
  {
    name: 'spread is ignored',
    seed: 18,
    sabotage: () => patch(Spread, 'preFilter', () => undefined),
    want: /^overcommit: .* breaks its spread/,
  },
  {
    name: 'no reason is given',
    seed: 1,
    sabotage: () => patch(Reporter, 'waiting', () => {}),
    want: /^reason: /,
  },
  {
    name: 'lower priorities go first',
    profile: 'full',
    seed: 100,
    sabotage: () =>
      patch(SchedulingQueue, 'put', (put, unit) => put(unit.priority === 100 ? { ...unit, priority: -1 } : unit)),
    want: /^order: /,
  },
  {
    name: 'anyone may use held room',
    seed: 100,
    profile: 'full',
    sabotage: () =>
      patch(Precedence, 'mayUse', (mayUse, reservation) => reservation.kind === 'hold' || mayUse(reservation)),
    want: /^starvation: /,
  },
  {
    name: 'victims that are leaving are not counted on',
    seed: 10,
    sabotage: () => patch(Pods, 'isGoing', () => false),
    want: /^eviction: .* in a second round/,
  },
  {
    name: 'a bound pod is charged to no card',
    seed: 49,
    sabotage: () => patch(Cards, 'charged', () => {}),
    want: /^cards: .* overfills/,
  },
];

// A change that moves a seed's course only costs time: the search goes on from the seed that is pinned.
test.for(cases.map((row) => [row.name, row]))(
  '%s',
  async ([, { sabotage, want, seed: first = 1, profile = 'small' }]) => {
    sabotage();
    let caught = '';
    for (let seed = first; seed < first + SEEDS_MAX && !want.test(caught); seed++) {
      const violation = profileOf(seed) === profile && (await runSeed(seed));
      if (violation) caught = `${violation.kind}: ${violation.message}`;
    }
    expect(caught).toMatch(want);
  },
);
