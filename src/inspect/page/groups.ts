import { sumOf } from './format.js';
import type { Group } from './layout.js';
import type { Nodes } from './snapshot.js';

// The nodes by rack, or by any other label.

const UNLABELLED = '(no label)';
const LONGEST_WHOLE_TITLE = 14;

/** Long names lose the words that they all share, which leaves those that tell them apart. */
function shortTitles(titles: readonly string[]): readonly string[] {
  if (titles.length < 2 || titles.every(({ length }) => length <= LONGEST_WHOLE_TITLE)) return titles;
  const split = titles.map((title) => title.split(/(?<=[-_./])/));
  const isShared = (word: string, index: number, { length }: readonly string[]): boolean =>
    split.every((other) => other[index] === word) || split.every((other) => other.at(index - length) === word);
  // Most titles are alike in shape, so the answer for a word seldom has to be worked out twice.
  const shared = new Map<string, boolean>();
  const short = split.map((words) => {
    const kept = words.map((word, index) => {
      const key = `${index} ${words.length} ${word}`;
      return (shared.get(key) ?? shared.set(key, isShared(word, index, words)).get(key)) ? '…' : word;
    });
    return kept.join('').replace(/[-_./]?…+/g, '…');
  });
  return new Set(short).size === titles.length ? short : titles;
}

/** With `use`, the fullest come first. */
export function groupsOf(
  { names, labels }: Nodes,
  labelIndex: number,
  use?: { readonly used: readonly number[]; readonly total: readonly number[] },
): Group[] {
  const label = labels[labelIndex];
  const titles = label ? [...shortTitles(label.values), UNLABELLED] : ['all nodes'];
  const groups = titles.map((title) => ({ title, nodes: [] as number[] }));
  names.forEach((_, node) => groups.at(label?.at[node] ?? -1)!.nodes.push(node));
  const fullness = ({ nodes }: Group): number =>
    use ? sumOf(nodes.map((node) => use.used[node]!)) / sumOf(nodes.map((node) => use.total[node]!)) || 0 : 0;
  return groups
    .flatMap((group) => (group.nodes.length > 0 ? { group, fullness: fullness(group) } : []))
    .sort((a, b) => b.fullness - a.fullness)
    .map(({ group }) => group);
}
