// Reads a PodGroup of any dialect.
import { type GroupParser, gangId, gangSpec } from './dialects/dialect.js';
import { parseKaiGroup } from './dialects/kai.js';
import { parseKoordinatorGroup } from './dialects/koordinator.js';
import { parseNativeGroup } from './dialects/native.js';
import { parsePluginsGroup } from './dialects/plugins.js';
import { parseVolcanoGroup } from './dialects/volcano.js';
import type { GangId, PodGroup } from './gang.js';
import { keyOf } from './intern.js';
import type { ApiObject, GroupKind } from './kinds.js';
import { labelsOf } from './labels.js';
import { fields, text, time } from './raw.js';
import { parseForecast, parseTimeLimit } from './time.js';

const PARSERS: Record<GroupKind, readonly [family: string, parse: GroupParser]> = {
  koordinatorGroup: ['koordinator', parseKoordinatorGroup],
  pluginsGroup: ['plugins', parsePluginsGroup],
  volcanoGroup: ['volcano', parseVolcanoGroup],
  kaiGroup: ['kai', parseKaiGroup],
  nativeGroup: ['native', parseNativeGroup],
};

export function parseGroup(kind: GroupKind, object: ApiObject): PodGroup {
  const { metadata } = object;
  const { name } = metadata;
  const namespace = text(metadata.namespace) ?? 'default';
  const [family, parse] = PARSERS[kind];
  const gang = gangId(family, namespace, name);
  const source = {
    gang,
    spec: fields(object.spec),
    labels: labelsOf(object),
    annotations: fields(metadata.annotations),
  };
  const spec = gangSpec((complain) => ({
    ...parse(source, complain),
    timeLimitMs: parseTimeLimit(source.annotations, complain),
  }));
  return {
    kind,
    gang,
    uid: metadata.uid ?? gang,
    namespace,
    name,
    resourceVersion: metadata.resourceVersion ?? '',
    generation: metadata.generation ?? 0,
    createdAt: time(metadata.creationTimestamp) ?? 0,
    spec,
    specKey: keyOf(spec),
    phase: text(fields(object.status).phase),
    status: object.status,
    forecast: parseForecast(source.annotations),
  };
}

/** `namespace/name`, for messages. */
export function describeGang(id: GangId): string {
  return id.slice(id.indexOf('/') + 1);
}
