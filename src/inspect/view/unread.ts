import type { Cache } from '../../cache/cache.js';
import { type Kind, resourceName } from '../../model/kinds.js';

/** The kinds that exist, or may, and that could not be read. */
export const unreadKinds = ({ sources }: Cache): Kind[] =>
  sources.flatMap(({ kind, availability }) => (availability === 'ready' || availability === 'absent' ? [] : kind));

export function unreadNote(kinds: readonly Kind[]): string[] {
  const names = kinds.map(resourceName).join(', ');
  return names ? [`These could not be read with your credentials, so the scheduler may know better: ${names}.`] : [];
}
