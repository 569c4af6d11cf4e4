import { expect, test } from 'vitest';
import { gangSpec } from '../../src/model/dialects/dialect.js';
import type { GangSpec, RoleRule } from '../../src/model/gang.js';
import { chooseMinimum } from '../../src/model/minimum.js';
import { parsePod } from '../../src/model/pod.js';
import type { Pod } from '../../src/model/types.js';
import { gang } from '../support/objects.js';
import { seeded } from '../support/random.js';

const job = gang('job', 0, { dialect: 'volcano' });

/** `wa1` has the role `w` and is in the part `a`. */
const member = (name: string) =>
  parsePod(job.member(name, { labels: { 'volcano.sh/task-spec': name[0]!, part: name[1]! } }));
const members = (names: string) => names.split(' ').filter(Boolean).map(member);
const role = (name: string, minimum: number): RoleRule => ({ type: 'role', name, minimum });
const parts = (minimum: number, size: number): RoleRule => ({
  type: 'parts',
  name: 'tp',
  selector: [],
  keys: ['part'],
  size,
  minimum,
});

test.each([
  { minimum: 2, roles: [], counted: '', waiting: 'w1 w2 w3', want: 'w1 w2' },
  { minimum: 2, roles: [], counted: 'w1 w2 w3', waiting: 'w4', want: '' },
  { minimum: 7, roles: [], counted: 'w1', waiting: 'w2', want: '2 of the 7 members that it needs exist' },
  { minimum: 3, roles: [role('s', 1)], counted: '', waiting: 'w1 w2 w3 s1 s2', want: 'w1 w2 s1' },
  { minimum: 2, roles: [role('s', 1)], counted: 'w1 w2', waiting: 'w3 s1', want: 's1' },
  {
    minimum: 2,
    roles: [role('s', 2)],
    counted: 's1',
    waiting: 'w1',
    want: '1 of the 2 members that its role "s" needs exist',
  },
  {
    minimum: 3,
    roles: [role('w', 2), role('s', 1)],
    counted: '',
    waiting: 'w1 w2',
    want: '2 of the 3 members that it needs exist, and 0 of the 1 members that its role "s" needs exist',
  },
  { minimum: 0, roles: [parts(1, 2)], counted: '', waiting: 'wa1 wb1 wc1 wc2 wb2', want: 'wb1 wb2' },
  { minimum: 0, roles: [parts(1, 2)], counted: 'wb1', waiting: 'wa1 wa2 wb2', want: 'wb2' },
  { minimum: 0, roles: [parts(1, 2), role('s', 1)], counted: '', waiting: 'wa1 wa2 sa1', want: 'wa1 sa1' },
  { minimum: 3, roles: [parts(0, 2)], counted: '', waiting: 'wa1 wb1 wc1 wa2 wb2 wc2', want: 'wa1 wb1 wa2 wb2' },
  { minimum: 2, roles: [parts(0, 2), role('w', 2)], counted: 'wb1', waiting: 'wa1 wa2 wb2', want: 'wb2' },
  {
    minimum: 4,
    roles: [parts(1, 2)],
    counted: '',
    waiting: 'wa1 wa2 wb1 wc1',
    want: '2 of the 4 members that it needs exist in whole subgroups',
  },
  {
    minimum: 0,
    roles: [parts(2, 2)],
    counted: '',
    waiting: 'wa1 wa2 wa3 wb1',
    want: '1 of the 2 subgroups of 2 members that "tp" needs exist',
  },
])('[$counted] and [$waiting] give: $want', ({ minimum, roles, counted, waiting, want }) => {
  const result = chooseMinimum(
    gangSpec(() => ({ minimum, roles })),
    members(counted),
    members(waiting),
  );
  expect('lacking' in result ? result.lacking : result.chosen.map(({ name }) => name.slice(4)).join(' ')).toBe(want);
});

function meets(spec: GangSpec, counted: Pod[], chosen: Pod[]) {
  const pods = [...counted, ...chosen];
  const count = (key: string, value: string) => pods.filter(({ labels }) => labels.get(key) === value).length;
  const amount = (rule: RoleRule) =>
    rule.type === 'role'
      ? count('volcano.sh/task-spec', rule.name)
      : [...'abc'].filter((part) => count('part', part) >= rule.size).length;
  const splits = (rule: RoleRule) =>
    rule.type === 'parts' && chosen.some(({ labels }) => count('part', labels.get('part')!) < rule.size);
  return pods.length >= spec.minimum && spec.roles.every((rule) => amount(rule) >= rule.minimum && !splits(rule));
}

test('it picks as few as a search of every subset does, or less than one part more', () => {
  const random = seeded(3);
  const some = (most: number) =>
    Array.from({ length: random.below(most) }, () =>
      member(random.pick(['w', 's', 'x']) + random.pick(['a', 'b', 'c'])),
    );
  for (let round = 0; round < 300; round++) {
    const roles = random.chance(0.5)
      ? [role('w', random.below(3)), role('s', random.below(3))]
      : [parts(random.below(3), 1 + random.below(3))];
    const spec = gangSpec(() => ({ minimum: random.below(7), roles }));
    const [counted, waiting] = [some(4), some(8)];
    const subsets = Array.from({ length: 2 ** waiting.length }, (_, bits) =>
      waiting.filter((_pod, at) => (bits >> at) & 1),
    );
    const fewest = Math.min(...subsets.filter((pods) => meets(spec, counted, pods)).map((pods) => pods.length));
    const result = chooseMinimum(spec, counted, waiting);
    expect('chosen' in result).toBe(fewest < Infinity);
    if (!('chosen' in result)) continue;
    expect(result.chosen.length - fewest).toBeLessThan(roles[0]!.type === 'parts' ? roles[0]!.size : 1);
    expect(meets(spec, counted, result.chosen)).toBe(true);
  }
});

test('a gang of 100,000 in 50,000 parts is chosen whole', () => {
  const first = member('wa');
  const waiting = Array.from({ length: 100_000 }, (_, index) => ({
    ...first,
    labels: new Map([['part', `${index >> 1}`]]),
  }));
  const result = chooseMinimum(
    gangSpec(() => ({ roles: [parts(50_000, 2), role('w', 9)] })),
    [],
    waiting,
  );
  expect('chosen' in result && result.chosen.length).toBe(100_000);
}, 30_000);
