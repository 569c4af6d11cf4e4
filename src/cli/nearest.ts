import { closest } from 'fastest-levenshtein';

/** The end of a message about a name that is not among `valid`. */
export function nearest(name: string, valid: readonly string[]): string {
  return `the nearest valid name is "${closest(name.slice(0, 100), valid)}"`;
}
