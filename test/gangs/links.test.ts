import { EventEmitter } from 'node:events';
import { expect, test } from 'vitest';
import { Gangs } from '../../src/cache/gangs.js';
import { parseGroup } from '../../src/model/group.js';
import { LinkSets } from '../../src/cache/links.js';
import { gang, node, pod } from '../support/objects.js';
import { World } from '../support/world.js';

const range = (count) => Array.from({ length: count }, (_, index) => index);
const linking = (index, others) =>
  gang(`g${index}`, 1, { dialect: 'koordinatorGroup', links: others.map((other) => `default/g${other}`) });

/** `links[i]` lists the gangs that gang `i` names. */
function gangsWith(links) {
  const gangs = new Gangs(new EventEmitter());
  links.forEach((others, index) =>
    gangs.groups.koordinatorGroup.put(
      `default/g${index}`,
      parseGroup('koordinatorGroup', linking(index, others).group),
    ),
  );
  return gangs;
}

test('in every graph of four gangs, a link set is the gangs that reach one another', () => {
  const othersOf = (from) => range(4).filter((to) => to !== from);
  for (const graph of range(2 ** 12)) {
    const links = range(4).map((from) => othersOf(from).filter((_, bit) => (graph >> (3 * from + bit)) & 1));
    const reaches = (from, to, steps = 3) =>
      from === to || (steps > 0 && links[from].some((next) => reaches(next, to, steps - 1)));
    const want = range(4).map((a) => range(4).filter((b) => reaches(a, b) && reaches(b, a)));
    const gangs = gangsWith(links);
    const all = [...gangs.all()];
    const sets = new LinkSets(gangs, () => true);
    expect(all.map((one) => sets.of(one).map((other) => all.indexOf(other)))).toEqual(want);
  }
});

test('a tangle of one-sided links is walked once', () => {
  const gangs = gangsWith(range(100).map((from) => range(100).slice(from + 1)));
  let visits = 0;
  const sets = new LinkSets(gangs, () => ++visits > 0);
  for (const one of gangs.all()) expect(sets.of(one)).toEqual([one]);
  expect(visits).toBe(99);
});

test('a ring past the limit is refused, and all else goes on', async () => {
  const ring = range(1002).map((index) => linking(index, [(index + 1) % 1002]));
  const world = await new World(node('n'), ring, pod('other')).start();
  expect([world.where('other'), world.why('g7').reason]).toEqual([['n'], 'Invalid']);
});
