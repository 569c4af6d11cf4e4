import type { ApiObject, Kind } from '../model/kinds.js';
import { fieldsAt } from './objects.js';
import { admitPod } from './pod-admission.js';
import type { Store } from './store.js';

/** Fills in the defaults that a scheduler can see, or throws a Refusal. */
export function admit(kind: Kind, object: ApiObject, store: Store): ApiObject {
  switch (kind) {
    case 'pod':
      return admitPod(object, store);
    case 'node': {
      const status = fieldsAt(object, 'status');
      return status.allocatable || !status.capacity
        ? object
        : { ...object, status: { ...status, allocatable: status.capacity } };
    }
    case 'namespace': {
      const { metadata } = object;
      const labels = { ...metadata.labels, 'kubernetes.io/metadata.name': metadata.name };
      return { ...object, metadata: { ...metadata, labels } };
    }
    case 'storageClass':
      return { volumeBindingMode: 'Immediate', ...object };
    case 'volume':
      return { status: { phase: fieldsAt(object, 'spec').claimRef ? 'Bound' : 'Available' }, ...object };
    case 'volumeClaim': {
      const storageClassName = object.metadata.uid
        ? undefined
        : store.list('storageClass').findLast(isDefault)?.metadata.name;
      const spec = { ...(storageClassName && { storageClassName }), ...fieldsAt(object, 'spec') };
      return { status: { phase: 'Pending' }, ...object, spec };
    }
    default:
      return object;
  }
}

function isDefault({ metadata }: ApiObject): boolean {
  return metadata.annotations?.['storageclass.kubernetes.io/is-default-class'] === 'true';
}
