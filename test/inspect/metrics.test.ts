import { expect, test } from 'vitest';
import { Metrics } from '../../src/inspect/metrics.js';
import { defaultProfile } from '../../src/model/settings.js';
import { busyCluster } from '../support/busy.js';
import { GPU, node, pod } from '../support/objects.js';
import { World } from '../support/world.js';

async function scraping(world, profiles = [{ name: 'volcano' }], { disabled = [], leads = () => true } = {}) {
  const metrics = new Metrics(
    profiles.map(({ name }) => defaultProfile(name)),
    disabled,
  );
  const starting = world.start({ profiles, observer: metrics });
  metrics.follow({ scheduler: world.scheduler, lease: { name: 'kube-scheduler', held: leads } });
  await starting;
  const scrape = async () => (await Promise.all([metrics.render(), world.settle(1)]))[0].split('\n');
  const valueOf = async (series) =>
    Number(
      (await scrape())
        .find((line) => line.startsWith(`${series} `))
        ?.split(' ')
        .at(-1),
    );
  return { metrics, scrape, valueOf };
}

const gpusOf = (name, queue) => `tutti_queue_${name}{queue="${queue}",resource="${GPU}"}`;

test("counts appear under kube-scheduler's names", async () => {
  const { metrics, scrape } = await scraping(new World(), [{ name: 'p' }]);
  metrics.attempted('p', 'scheduled', 0.0015, 3);
  metrics.podBound('p', 400, 1, 0.01);
  metrics.gangCommitted('completed', 3, 1);
  metrics.gangCommitted('rolled_back', 9, 1);
  metrics.preempted(5);
  expect(await scrape()).toEqual(
    expect.arrayContaining([
      'scheduler_schedule_attempts_total{profile="p",result="scheduled"} 3',
      'scheduler_schedule_attempts_total{profile="p",result="error"} 0',
      'scheduler_scheduling_attempt_duration_seconds_bucket{le="0.001",profile="p",result="scheduled"} 0',
      'scheduler_scheduling_attempt_duration_seconds_bucket{le="0.002",profile="p",result="scheduled"} 1',
      'scheduler_pod_scheduling_sli_duration_seconds_count{attempts="15+"} 1',
      'scheduler_preemption_victims_sum 5',
      'leader_election_master_status{name="kube-scheduler"} 1',
      'tutti_gang_commits_total{result="rolled_back"} 1',
      'tutti_gang_members_sum 3',
    ]),
  );
});

test("each queue has its amounts and its jobs, and Volcano's gauges", async () => {
  const { scrape } = await scraping(new World(busyCluster()));
  expect(await scrape()).toEqual(
    expect.arrayContaining([
      `${gpusOf('allocated', 'product')} 24`,
      `${gpusOf('deserved', 'product')} 16`,
      `${gpusOf('cap', 'research')} 32`,
      `${gpusOf('waiting', 'research')} 80`,
      ...Object.entries({ waiting: 2, short: 1, gated: 1, running: 0 }).map(
        ([state, count]) => `tutti_queue_jobs{queue="research",state="${state}"} ${count}`,
      ),
      ...Object.entries({ waiting: 2, short: 1, started: 1 }).map(
        ([state, count]) => `tutti_gangs{state="${state}"} ${count}`,
      ),
      'scheduler_pending_pods{queue="unschedulable"} 2',
      'scheduler_pending_pods{queue="gated"} 1',
      `volcano_queue_allocated_scalar_resources{queue_name="product",resource="${GPU}"} 24000`,
      `volcano_queue_request_scalar_resources{queue_name="research",resource="${GPU}"} 88000`,
      'volcano_queue_share{queue_name="product"} 1.5',
      'volcano_queue_overused{queue_name="product"} 1',
    ]),
  );
});

test('use is summed between scrapes, waits and evictions are counted, and series end with their queue', async () => {
  const world = new World(busyCluster());
  const { scrape, valueOf } = await scraping(world, [{ name: 'volcano', reclaim: true }]);
  await world.settle(3_595_000);
  expect(await valueOf('tutti_queue_oldest_wait_seconds{queue="research"}')).toBeCloseTo(3600, 0);
  await world.remove('ranker').settle(3_600_000);
  expect((await valueOf(gpusOf('resource_seconds_total', 'product'))) / 3600).toBeCloseTo(24, 1);
  expect((await valueOf(gpusOf('resource_seconds_total', 'research'))) / 3600).toBeCloseTo(16 + 16, 1);
  expect(await valueOf('tutti_queue_evictions_total{queue="product"}')).toBe(3);
  expect(await valueOf('tutti_queue_wait_duration_seconds_sum{queue="research"}')).toBeCloseTo(3600, -1);

  world.cluster.delete({ kind: 'volcanoQueue', name: 'product' });
  await world.settle();
  expect((await scrape()).filter((line) => line.includes('product'))).toEqual([]);
});

test('with no queue objects all is in one queue, which only the leader reports', async () => {
  let leads = false;
  const { scrape } = await scraping(new World(node('n', { gpu: 8 }), pod('p', { gpu: 3 })), [{}], {
    leads: () => leads,
  });
  expect((await scrape()).filter((line) => /^(tutti|volcano)_queue/.test(line))).toEqual([]);
  leads = true;
  expect(await scrape()).toContain(`${gpusOf('allocated', 'default')} 3`);
});

test('the resources that have series are bounded', async () => {
  const resources = Object.fromEntries(Array.from({ length: 500 }, (_, at) => [`a.io/r${at}`, 1]));
  const { scrape } = await scraping(new World(node('n', { resources }), pod('p')), [{}]);
  expect((await scrape()).filter((line) => line.startsWith('tutti_queue_allocated'))).toHaveLength(32);
});

test('a disabled metric is left out', async () => {
  const { scrape } = await scraping(new World(), [{}], { disabled: ['scheduler_pending_pods'] });
  expect((await scrape()).join()).not.toContain('scheduler_pending_pods');
});
