export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

/** Strings become text nodes, so nothing that comes from the cluster is ever parsed as markup. */
export function element(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** A bar that is filled to `fraction`. */
export function meter(fraction: number): HTMLElement {
  const part = element('span', 'fill');
  part.style.width = `${100 * Math.min(1, fraction || 0)}%`;
  return element('span', 'meter', part);
}

export const badge = (text: string, tone = ''): HTMLElement => element('span', `badge ${tone}`, text);

/** One thing at each end of a line. */
export const spread = (...children: (Node | string)[]): HTMLElement => element('div', 'spread', ...children);

/** Leaves the element alone if it would look the same, so that an update takes neither the focus nor a selection. */
export function fill(id: string, children: readonly (Node | string)[]): void {
  const fresh = element('div', '', ...children);
  if (fresh.innerHTML !== byId(id).innerHTML) byId(id).replaceChildren(...fresh.childNodes);
}
