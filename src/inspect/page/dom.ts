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
  const fill = element('span', 'fill');
  fill.style.width = `${100 * Math.min(1, fraction || 0)}%`;
  return element('span', 'meter', fill);
}
