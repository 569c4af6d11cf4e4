import { byId } from './dom.js';

// What the user has chosen. It is kept in the URL, so that a reload or a link gives the same view.

export type Choice = 'resource' | 'label' | 'sort' | 'show' | 'search' | 'node';

const choices = (): URLSearchParams => new URLSearchParams(location.hash.slice(1));

export const chosen = (name: Choice): string | undefined => choices().get(name) ?? undefined;

export function choose(name: Choice, value: string | undefined): void {
  const all = choices();
  if (value === undefined) all.delete(name);
  else all.set(name, value);
  history.replaceState(null, '', `#${all}`);
}

/** Shows what was chosen, or else the first of the values. */
export function offer(name: Choice, values?: readonly string[]): HTMLSelectElement {
  const select = byId<HTMLSelectElement>(name);
  const offered = Array.from(select.options, ({ value }) => value);
  // Replacing the options would close an open list.
  if (values && JSON.stringify(values) !== JSON.stringify(offered))
    select.replaceChildren(...values.map((value) => new Option(value || 'nothing', value)));
  select.selectedIndex = Math.max(0, (values ?? offered).indexOf(chosen(name) ?? '\0'));
  return select;
}
