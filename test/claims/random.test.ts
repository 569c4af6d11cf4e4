import { expect, test } from 'vitest';
import { parseDeviceClaim } from '../../src/model/claims/device-claim.js';
import { parseSlice } from '../../src/model/claims/devices.js';
import { allocate } from '../../src/plan/claims/allocator.js';
import { gang } from '../support/objects.js';
import { seeded } from '../support/random.js';
import {
  ClaimWorld,
  deviceClaim,
  DRIVER,
  from,
  gpus,
  LARGE,
  mounting,
  nodes,
  request,
  slice,
  storageClass,
  template,
  times,
  volume,
  volumeClaim,
} from './objects.js';

test('the allocator finds devices exactly when trying every assignment does', () => {
  for (let seed = 0; seed < 1000; seed++) {
    const roll = seeded(seed).below;
    const numas = times(6, () => roll(2));
    const { devices } = parseSlice(
      slice(
        'n0',
        numas.map((numa) => ({ numa })),
      ),
    );
    const items = devices.map((device) => ({
      id: device.id,
      device,
      holders: Number(roll(8) === 0),
      sharers: 0,
      draws: [],
      poolIsWhole: true,
    }));
    const asks = times(3, (index) => ({
      name: `r${index}`,
      count: 1 + roll(2),
      tied: index === 0 || roll(2) === 0,
      offered: items.filter(() => roll(4) > 0),
    }));
    const constraints = [
      { matchAttribute: `${DRIVER}/numa`, requests: asks.filter(({ tied }) => tied).map(({ name }) => name) },
    ];
    const { spec } = parseDeviceClaim(
      deviceClaim('c', { requests: asks.map(({ name, count }) => request({ count }, name)), constraints }),
    );

    const seats = asks.flatMap((ask) => times(ask.count, () => ask));
    const suits = (chosen) =>
      new Set(chosen).size === chosen.length &&
      chosen.every((item, index) => item.holders === 0 && seats[index].offered.includes(item)) &&
      new Set(chosen.filter((_, index) => seats[index].tied).map((item) => numas[items.indexOf(item)])).size <= 1;
    const exists = (chosen) =>
      suits(chosen) && (chosen.length === seats.length || items.some((item) => exists([...chosen, item])));

    const outcome = allocate([spec], (option) => asks.find(({ name }) => name === option.name).offered);
    const given = typeof outcome === 'string' ? [] : outcome.flatMap((grant) => grant.items);
    expect(given.length === seats.length && suits(given), `seed ${seed}`).toBe(exists([]));
  }
});

test.each(times(12, (seed) => seed))(
  'gangs are whole, and share no device or volume, through lost replies and crashes (seed %i)',
  async (seed) => {
    const roll = seeded(seed).below;
    const supply = times(4, (index) => [
      slice(
        `n${index}`,
        times(4, () => ({ memory: roll(2) ? '80Gi' : '40Gi', numa: roll(2) })),
      ),
      times(2, (disk) => volume(`pv-${index}-${disk}`, `n${index}`)),
    ]);
    const templates = [
      gpus(2),
      gpus(1, { selectors: LARGE }),
      { ...gpus(2), constraints: [{ matchAttribute: `${DRIVER}/numa` }] },
    ];
    const world = new ClaimWorld(
      nodes(4),
      storageClass(),
      supply,
      templates.map((devices, index) => template(`t${index}`, devices)),
    );
    world.cluster.onChange(() => expect(new Set(world.allocated()).size).toBe(world.allocated().length));
    const wrap = (api) => ({
      ...api,
      async update(...args) {
        if (roll(30) === 0) world.crash();
        const reply = roll(8) === 0 ? undefined : await api.update(...args);
        return reply && roll(6) > 0 ? reply : { ok: false, status: 503, message: 'unavailable' };
      },
    });
    for (let round = 0; round < 6; round++) {
      const job = gang(`job${round}`, 0, { minimum: 2 });
      world.add(
        job,
        times(2, (index) => [
          volumeClaim(`v${round}-${index}`),
          job.member(index, {
            spec: { ...from(`t${roll(3)}`).spec, ...(roll(2) && mounting(`v${round}-${index}`).spec) },
          }),
        ]),
      );
      await world.start({ wrap, settleMs: roll(3000) });
      world.crash();
    }
    await world.start({ settleMs: 60_000 });

    const sizes = times(6, (round) => world.where(`job${round}`).length);
    expect(sizes.filter((size) => size === 1)).toEqual([]);
    expect(sizes).toContain(2);
    for (const { metadata, spec } of world.cluster.objects('pod')) {
      const pool = world.get('resourceClaim', `${metadata.name}-own`).status?.allocation?.devices.results[0].pool;
      expect(pool, metadata.name).toBe(spec.nodeName);
      const claimName = spec.nodeName && spec.volumes?.[0].persistentVolumeClaim.claimName;
      if (claimName) expect(world.get('volumeClaim', claimName).spec.volumeName).toContain(`pv-${spec.nodeName[1]}-`);
    }
  },
);
