// Random clusters, checked against brute force.
import { expect, test } from 'vitest';
import { gang, node } from '../support/objects.js';
import { seeded } from '../support/random.js';
import { drain, evicted, lone, times } from '../support/sharing.js';
import { World } from '../support/world.js';

const URGENT = 3;
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);

function makeCluster(random, withGangs) {
  const nodes = times(2 + random.below(4), (at) => ({ name: `n${at}`, cpu: 8, gpu: 4 + random.below(5) }));
  const gangs = times(withGangs ? 3 : 0, (at) => ({ name: `g${at}`, priority: random.below(4) }));
  const pods = [];
  for (const { name: on, ...free } of nodes) {
    for (let tries = 0; tries < 8; tries++) {
      const [cpu, gpu, of] = [1 + random.below(2), random.below(4), gangs[random.below(5)]];
      if (cpu > free.cpu || gpu > free.gpu) continue;
      Object.assign(free, { cpu: free.cpu - cpu, gpu: free.gpu - gpu });
      const name = `${of?.name ?? 'p'}-${String(pods.length).padStart(2, '0')}`;
      pods.push({ name, on, cpu, gpu, of, priority: of?.priority ?? random.below(4) });
    }
  }
  const objects = gangs.flatMap((of) => {
    const members = pods.filter((pod) => pod.of === of);
    of.minimum = Math.max(1, members.length - random.below(3));
    const { group, member } = gang(of.name, 0, { minimum: of.minimum });
    return [
      group,
      members.map(({ name, on, cpu, gpu }) =>
        member(name.slice(3), { cpu, gpu, spec: { nodeName: on, priority: of.priority } }),
      ),
    ];
  });
  for (const { name, on, cpu, gpu, of, priority } of pods)
    if (!of) objects.push(lone(name, priority, { cpu, gpu, nodeName: on }));
  return { nodes, gangs, pods, objects: [nodes.map(({ name, ...size }) => node(name, size)), objects] };
}

function fits(nodes, staying, members) {
  const free = nodes.map(({ name, cpu, gpu }) => {
    const here = staying.filter(({ on }) => on === name);
    return { cpu: cpu - sum(here, (pod) => pod.cpu), gpu: gpu - sum(here, (pod) => pod.gpu) };
  });
  const seat = (rooms, [first, ...rest]) =>
    !first ||
    rooms.some(
      (room) =>
        room.cpu >= first.cpu &&
        room.gpu >= first.gpu &&
        seat(
          rooms.map((one) => (one === room ? { cpu: one.cpu - first.cpu, gpu: one.gpu - first.gpu } : one)),
          rest,
        ),
    );
  return seat(free, members);
}

test.each(times(Number(process.env.SEEDS ?? 60), (seed) => seed))(
  'a gang starts if evictions allow it, and breaks no other (seed %i)',
  async (seed) => {
    const random = seeded(seed);
    const { nodes, gangs, pods, objects } = makeCluster(random, true);
    const shapes = times(1 + random.below(2), () => ({ cpu: 1 + random.below(4), gpu: 1 + random.below(4) }));
    const members = times(1 + random.below(5), (at) => shapes[at % shapes.length]);
    const urgent = gang('urgent', 0, { minimum: members.length, each: { spec: { priority: URGENT } } });
    const world = await new World(
      objects,
      urgent,
      members.map((size, at) => urgent.member(at, size)),
    ).start();
    const victims = evicted(world);
    await drain(world);

    const possible = fits(
      nodes,
      pods.filter(({ priority }) => priority >= URGENT),
      members,
    );
    expect(world.where('urgent')).toHaveLength(possible ? members.length : 0);
    expect(evicted(world)).toEqual(possible && !fits(nodes, pods, members) ? victims : []);
    expect(pods.filter(({ name, priority }) => priority >= URGENT && victims.includes(name))).toEqual([]);
    for (const { name, minimum } of gangs) expect(world.where(name).length || minimum).toBeGreaterThanOrEqual(minimum);
  },
);

test.each(times(Number(process.env.SEEDS ?? 60), (seed) => seed))(
  'a lone pod chooses as kube-scheduler does (seed %i)',
  async (seed) => {
    const random = seeded(seed);
    const { nodes, pods, objects } = makeCluster(random, false);
    const size = { cpu: 1 + random.below(6), gpu: 1 + random.below(5) };
    const victimsOn = (host) => {
      let staying = pods.filter(({ priority }) => priority >= URGENT);
      if (!fits([host], staying, [size])) return [];
      const lower = pods.filter(({ on, priority }) => on === host.name && priority < URGENT);
      for (const pod of lower.sort((a, b) => b.priority - a.priority))
        if (fits([host], [...staying, pod], [size])) staying = [...staying, pod];
      return [lower.filter((pod) => !staying.includes(pod))];
    };
    const costOf = (victims) => [
      Math.max(-1, ...victims.map(({ priority }) => priority)),
      sum(victims, ({ priority }) => priority + 2 ** 31),
    ];
    const [cheapest = costOf([])] = nodes
      .flatMap(victimsOn)
      .map(costOf)
      .sort((a, b) => a[0] - b[0] || a[1] - b[1]);
    const world = await new World(objects, lone('urgent', URGENT, size)).start();
    expect(costOf(pods.filter(({ name }) => world.evicted.has(name)))).toEqual(cheapest);
  },
);
