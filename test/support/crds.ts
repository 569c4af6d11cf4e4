import { type Kind, KINDS } from '../../src/model/kinds.js';

/** The least CRD that makes an API server serve one of the kinds that tutti reads. It validates nothing. */
export function crdFor(kind: Kind, hasStatus = true) {
  const { kind: name, plural, apiVersions, namespaced } = KINDS[kind];
  const [group, version] = apiVersions[0]!.split('/');
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      names: { kind: name, plural },
      scope: namespaced ? 'Namespaced' : 'Cluster',
      versions: [
        { name: version, served: true, storage: true, schema, ...(hasStatus && { subresources: { status: {} } }) },
      ],
    },
  };
}
