import { describe, expect, test } from 'vitest';
import { Account } from '../../src/cache/account.js';
import { Engine } from '../../src/engine/engine.js';
import { MAX_AMOUNT } from '../../src/engine/score-request.js';
import { Tally } from '../../src/engine/tally.js';
import { seeded } from '../support/random.js';

const newEngine = () => new Engine({ workers: 0 });

describe('Heap', () => {
  test('keeps blocks aligned, apart and intact while the memory grows', () => {
    const { heap } = newEngine();
    const random = seeded(1);
    const before = heap.u8.length;
    const blocks = [];
    for (let step = 0; step < 2000; step++) {
      if (blocks.length > 0 && random.chance(0.4)) {
        const [{ at, bytes }] = blocks.splice(random.below(blocks.length), 1);
        heap.free(at, bytes);
        continue;
      }
      const bytes = random.pick([0, 1, 15, 16, 17, 1000, 4096, 65537]);
      const block = { at: heap.allocate(bytes), bytes, mark: 1 + (step % 255) };
      heap.u8.fill(block.mark, block.at, block.at + bytes);
      blocks.push(block);
    }
    expect(heap.u8.length).toBeGreaterThan(before);
    const isSound = ({ at, bytes, mark }) =>
      at > 0 && at % 16 === 0 && heap.u8.subarray(at, at + bytes).filter((byte) => byte === mark).length === bytes;
    expect(blocks.filter((block) => !isSound(block))).toEqual([]);
  });

  test('does not grow for work that frees what it takes, even by throwing', () => {
    const engine = newEngine();
    const work = () =>
      engine.withArena((arena) => {
        arena.bytes(100_000);
        throw new Error('failed');
      });
    expect(work).toThrow('failed');
    const size = engine.heap.u8.length;
    for (let run = 0; run < 100; run++) expect(work).toThrow('failed');
    expect(engine.heap.u8.length).toBe(size);
  });
});

describe('Engine', () => {
  test.each([
    [1, 16],
    [16, 16],
    [17, 32],
    [257, 272],
    [100_001, 100_016],
  ])('grows its columns to %i rows, keeping old values and blanking the rest', (rows, wantCount) => {
    const engine = newEngine();
    const column = engine.column(1, 255);
    engine.heap.u8[column.at] = 7;
    engine.reserve(rows);
    expect(engine.count).toBe(wantCount);
    expect(engine.heap.u8.slice(column.at, column.at + wantCount)).toEqual(
      new Uint8Array(wantCount).fill(255).fill(7, 0, 1),
    );
  });
});

describe('Tally', () => {
  test.each([1, 3, 40, 20_000])('lists exactly the nodes with a count, among %i', (nodes) => {
    const { heap } = newEngine();
    const tally = new Tally(heap);
    const want = new Map();
    const random = seeded(nodes);
    for (let step = 1; step <= 20_000; step++) {
      const node = random.below(nodes);
      const change = want.has(node) && random.chance(0.6) ? -1 : 1;
      tally.add(node, change);
      want.set(node, (want.get(node) ?? 0) + change);
      if (want.get(node) === 0) want.delete(node);
      if (step % 2000 !== 0) continue;
      const pairs = Array.from({ length: tally.length }, (_, index) => [
        ...heap.i32.subarray(tally.at / 4 + 2 * index, tally.at / 4 + 2 * index + 2),
      ]);
      const byNode = ([a], [b]) => a - b;
      expect(pairs.sort(byNode)).toEqual([...want].sort(byNode));
    }
  });
});

describe('Account', () => {
  test.each([
    { name: 'is exact beyond 2^53', total: 2n ** 60n + 3n, uses: [2n ** 60n], wantFree: 3n },
    { name: 'shows an overfull node as full', total: 4n, uses: [9n], wantFree: 0n },
    { name: 'does not wrap round past 2^64', total: 4n, uses: [2n ** 63n, 2n ** 63n], wantFree: 0n },
    { name: 'stays below the largest request', total: 2n ** 70n, uses: [], wantFree: MAX_AMOUNT - 1n },
    { name: 'recovers from saturating low', total: 5n, uses: [2n ** 80n, 1n, -(2n ** 80n)], wantFree: 4n },
    { name: 'recovers from saturating high', total: 2n ** 70n, uses: [2n ** 70n - 2n], wantFree: 2n },
  ])('$name', ({ total, uses, wantFree }) => {
    const engine = newEngine();
    const account = new Account(engine);
    account.setTotal(3, total);
    for (const amount of uses) account.use(3, amount);
    engine.reserve(1000);
    expect([...engine.heap.i64.subarray(account.free.at / 8 + 2, account.free.at / 8 + 5)]).toEqual([0n, wantFree, 0n]);
  });

  test('keeps reserved room out of the scores', () => {
    const engine = newEngine();
    const account = new Account(engine);
    account.setTotal(0, 10n);
    account.use(0, 3n);
    account.reserve(0, 5n);
    expect([account.freeAt(0), engine.heap.f64[account.used.column.at / 8]]).toEqual([2n, 3]);
  });
});
