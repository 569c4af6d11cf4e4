import { expect, test } from 'vitest';
import { Metrics } from '../../src/inspect/metrics.js';

const gauges = (heldIdle = []) => ({
  census: () => ({
    pendingPods: { active: 0, backoff: 0, unschedulable: 4, gated: 1 },
    gangs: { waiting: 1, started: 2 },
    heldIdle: new Map(heldIdle),
  }),
  lease: { name: 'kube-scheduler', held: () => true },
});

test("counts appear under kube-scheduler's names", async () => {
  const metrics = new Metrics(['p']);
  metrics.attempted('p', 'scheduled', 0.0015, 3);
  metrics.podBound('p', 400, 1, 0.01);
  metrics.gangCommitted('completed', 3, 1);
  metrics.gangCommitted('rolled_back', 9, 1);
  metrics.preempted(5);
  expect((await metrics.render(gauges())).split('\n')).toEqual(
    expect.arrayContaining([
      'scheduler_schedule_attempts_total{profile="p",result="scheduled"} 3',
      'scheduler_schedule_attempts_total{profile="p",result="error"} 0',
      'scheduler_scheduling_attempt_duration_seconds_bucket{le="0.001",profile="p",result="scheduled"} 0',
      'scheduler_scheduling_attempt_duration_seconds_bucket{le="0.002",profile="p",result="scheduled"} 1',
      'scheduler_pod_scheduling_sli_duration_seconds_count{attempts="15+"} 1',
      'scheduler_pending_pods{queue="unschedulable"} 4',
      'scheduler_preemption_victims_sum 5',
      'leader_election_master_status{name="kube-scheduler"} 1',
      'tutti_gang_commits_total{result="rolled_back"} 1',
      'tutti_gang_members_sum 3',
      'tutti_gangs{state="started"} 2',
    ]),
  );
});

test('series for held room are bounded, and go with the hold', async () => {
  const metrics = new Metrics([]);
  const many = Array.from({ length: 500 }, (_, index) => [`a.io/${index}`, 1]);
  expect((await metrics.render(gauges(many))).match(/^tutti_held_idle/gm)).toHaveLength(32);
  expect(await metrics.render(gauges())).not.toMatch(/^tutti_held_idle/m);
});

test('a disabled metric is left out', async () => {
  expect(await new Metrics([], ['scheduler_pending_pods']).render(gauges())).not.toContain('scheduler_pending_pods');
});
