// The text in which HAMi and Volcano tell their device plugins a container's cards: `id,NVIDIA,memory,cores:` for each.
import { type Allotment, amountIn, type CardShare } from './card.js';

export function readContainers(written: string): Omit<CardShare, 'ask'>[][] {
  const read = (entry: string): Omit<CardShare, 'ask'> => {
    const [card = '', , memory, cores] = entry.split(',');
    return { card, memory: amountIn(memory) || 0, cores: amountIn(cores) || 0 };
  };
  return written
    .split(';')
    .map((container) => container.split(':').filter(Boolean).map(read))
    .filter(({ length }) => length > 0);
}

/** One text for each container, init containers first. */
export function writeContainers({ request: { asks, containers }, shares }: Allotment): string[] {
  const texts = new Array<string>(containers).fill('');
  for (const { card, ask, memory, cores } of shares)
    texts[asks[ask]!.container] += `${card},NVIDIA,${memory},${cores}:`;
  return texts;
}

export const unixSeconds = (ms: number): string => String(Math.floor(ms / 1000));
