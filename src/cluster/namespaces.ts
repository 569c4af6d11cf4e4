import { isDeepStrictEqual } from 'node:util';
import { labelsOf } from '../model/labels.js';
import { matches } from '../model/selector.js';
import type { Labels, Pod, PodQuery } from '../model/types.js';
import { Catalog } from './catalog.js';

/** Namespaces' labels, which decide the pods that a query with a namespace selector takes in. */
export class Namespaces {
  readonly catalog: Catalog<Labels>;

  constructor(changed: () => void) {
    this.catalog = new Catalog('namespace', {
      parse: labelsOf,
      changed: (after, before) => isDeepStrictEqual(after, before) || changed(),
      availabilityChanged: changed,
    });
  }

  selects({ selector, namespaces, namespaceSelector }: PodQuery, pod: Pod): boolean {
    if (!selector || !matches(selector, pod.labels)) return false;
    if (namespaces.includes(pod.namespace)) return true;
    if (!namespaceSelector) return false;
    const labels = this.catalog.items.get(pod.namespace) ?? new Map([['kubernetes.io/metadata.name', pod.namespace]]);
    return matches(namespaceSelector, labels);
  }
}
