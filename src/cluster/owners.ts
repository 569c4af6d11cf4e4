import type { ApiObject } from '../model/kinds.js';
import { parseSelectorOwner } from '../model/owner.js';
import { matches } from '../model/selector.js';
import type { Pod, Selector } from '../model/types.js';
import { Catalog, objectKey } from './catalog.js';
import { SelectorIndex } from './selector-index.js';

interface Service {
  readonly namespace: string | undefined;
  readonly selector: Selector;
}

const NOTHING: Selector = [];

/** The Services and controllers that select a pod, which give it its default spread. */
export class Owners {
  readonly sources: readonly Catalog<unknown>[];
  readonly #services = new SelectorIndex<Service>();
  readonly #controllers: ReadonlyMap<string, Catalog<Selector>>;

  constructor() {
    const controllers = (kind: 'replicaSet' | 'statefulSet' | 'replicationController'): Catalog<Selector> =>
      new Catalog(kind, { parse: (object) => parseSelectorOwner(kind, object) ?? NOTHING });
    this.#controllers = new Map([
      ['ReplicaSet', controllers('replicaSet')],
      ['StatefulSet', controllers('statefulSet')],
      ['ReplicationController', controllers('replicationController')],
    ]);
    const services = new Catalog<Service>('service', {
      parse: (object: ApiObject) => ({
        namespace: object.metadata.namespace,
        selector: parseSelectorOwner('service', object) ?? NOTHING,
      }),
      changed: (after, before) => {
        if (before?.selector.length) this.#services.delete(before.selector, before);
        if (after?.selector.length) this.#services.add(after.selector, after);
      },
    });
    this.sources = [services, ...this.#controllers.values()];
  }

  /** Every requirement of the pod's Services and controller. Empty if it has none. */
  selectorFor({ namespace, labels, controller }: Pod): Selector {
    let selector =
      (controller && this.#controllers.get(controller.kind)?.items.get(objectKey(namespace, controller.name))) ??
      NOTHING;
    for (const service of this.#services.candidates(labels)) {
      if (service.namespace === namespace && matches(service.selector, labels))
        selector = selector.concat(service.selector);
    }
    return selector;
  }
}
