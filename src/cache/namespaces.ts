import { isDeepStrictEqual } from 'node:util';
import { labelsOf } from '../model/labels.js';
import { matches } from '../model/selector.js';
import type { Labels, Pod, PodQuery } from '../model/types.js';
import { Store } from './store.js';

/** Namespaces' labels, which decide the pods that a query with a namespace selector takes in. */
export class Namespaces {
  readonly store: Store<Labels>;

  constructor(changed: () => void) {
    this.store = new Store('namespace', {
      parse: labelsOf,
      changed: (after, before) => isDeepStrictEqual(after, before) || changed(),
      availabilityChanged: changed,
    });
  }

  selects({ selector, namespaces, namespaceSelector }: PodQuery, pod: Pod): boolean {
    if (!selector || !matches(selector, pod.labels)) return false;
    if (namespaces.includes(pod.namespace)) return true;
    if (!namespaceSelector) return false;
    const labels = this.store.items.get(pod.namespace) ?? new Map([['kubernetes.io/metadata.name', pod.namespace]]);
    return matches(namespaceSelector, labels);
  }
}
