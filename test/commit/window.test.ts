import { expect, test } from 'vitest';
import { Window, WINDOW } from '../../src/apply/commit/window.js';
import { LATENCY_MS, World } from './world.js';

test('gangs of a size are bound one after another, oldest first', async () => {
  const world = new World();
  for (const name of ['a', 'b', 'c']) world.start(world.plan(name, 300));
  await world.clock.advance(1000);
  expect(world.calls.map(({ name }) => name[0]).join('')).toMatch(/^a{300}b{300}c{300}$/);
  expect(world.inFlightMost).toBe(WINDOW);
});

test('a gang of 100,000 holds up neither smaller work nor planning', async () => {
  const world = new World();
  world.watchHeld = true;
  const huge = [world.start(world.plan('huge', 100_000)), world.start(world.plan('next', 10_000))];
  await world.clock.advance(5 * LATENCY_MS);
  expect(world.committer.crowded).toBe(false);
  const [lone, medium] = [world.start(world.plan('lone', 1)), world.start(world.plan('medium', 500))];
  await world.clock.advance(20_000);
  expect(lone.tookMs).toBeLessThanOrEqual(2 * LATENCY_MS);
  expect(medium.tookMs).toBeLessThanOrEqual(10 * LATENCY_MS);
  expect(huge.map(({ outcome }) => outcome?.result)).toEqual(['completed', 'completed']);
  expect(world.calls).toHaveLength(110_501);
});

test('it is crowded while two windows of binds wait', async () => {
  const world = new World();
  for (let index = 0; index < 3 * WINDOW - 1; index++) world.start(world.plan(`p${index}`, 1));
  expect(world.committer.crowded).toBe(false);
  world.start(world.plan('last', 1));
  expect(world.committer.crowded).toBe(true);
  expect(await world.finish(world.committer.whenRoomy().then(() => world.committer.crowded))).toBe(false);
});

test('commits that sleep between retries take no slot', async () => {
  const world = new World();
  world.fault = (_, name) =>
    name === 'good-0' ? undefined : { ok: false, status: 429, message: '', retryAfterMs: 9e4 };
  for (let index = 0; index < 3 * WINDOW; index++) world.start(world.plan(`p${index}`, 1));
  await world.clock.advance(1000);
  const good = world.start(world.plan('good', 1));
  await world.clock.advance(1000);
  expect(good.tookMs).toBe(LATENCY_MS);
});

test('a task that throws fails its batch and frees its slot', async () => {
  const window = new Window();
  const items = Array.from({ length: 2 * WINDOW });
  await expect(window.each(items, () => Promise.reject(new Error('broken')))).rejects.toThrow('broken');
  await expect(window.each(items, () => Promise.resolve())).resolves.toBeUndefined();
});
