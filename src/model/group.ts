// Reads a PodGroup of any dialect.
import { parseController } from './controller.js';
import { gangId, gangSpec, type GroupParser } from './dialects/dialect.js';
import { parseKaiGroup } from './dialects/kai.js';
import { parseKoordinatorGroup } from './dialects/koordinator.js';
import { parseNativeGroup } from './dialects/native.js';
import { parsePluginsGroup } from './dialects/plugins.js';
import { parseVolcanoGroup } from './dialects/volcano.js';
import type { GangId, PodGroup } from './gang.js';
import { keyOf } from './intern.js';
import type { ApiObject, GroupKind } from './kinds.js';
import { labelsOf } from './labels.js';
import { GPU, isCardResource, unitOf } from './quantity.js';
import { fields, text, time } from './raw.js';
import { parseForecast, parseTimeLimit } from './time.js';
import type { Pod, Resources, Shape } from './types.js';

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
    status: fields(object.status),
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
    controller: parseController(metadata.ownerReferences),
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

/** Volcano's Job controller also lists quota keys in `minResources`, which no node has. */
const QUOTA_KEY = /^(count\/|requests\.|limits\.)/;

/** `minResources` add up what pods state, in which a share is a whole card. */
const statedBy = ({ requests, cards }: Shape, name: string): bigint =>
  name === GPU && cards?.dialect ? BigInt(cards.count) * unitOf(GPU) : (requests.get(name) ?? 0n);

const CARD_PERCENT = /(mem|memory)-(percentage|ratio)$|^koordinator\.sh\/gpu$/;
const CARD_MEMORY = /(mem|memory)$/;

/** What `minResources` asks for beyond these members. Shares of cards count as the least part of a GPU that they could be. */
export function beyond(minResources: Resources, members: readonly Pod[]): Map<string, bigint> {
  const rest = new Map<string, bigint>();
  let shares = 0n;
  for (const [name, amount] of minResources) {
    const left = members.reduce((sum, { shape }) => sum - (name === 'pods' ? 1n : statedBy(shape, name)), amount);
    if (left <= 0n || QUOTA_KEY.test(name)) continue;
    if (!isCardResource(name)) rest.set(name, left);
    else if (CARD_PERCENT.test(name)) shares += (left * unitOf(GPU)) / 100n;
    else if (CARD_MEMORY.test(name)) shares += 1n;
  }
  return shares > 0n ? rest.set(GPU, shares) : rest;
}

/** A pod like this one that counts against a queue as `amounts`. A queue counts one of `pods` for the pod itself. */
export function standInFor(pod: Pod, amounts: Resources): Pod {
  const requests = new Map(amounts);
  if (requests.has('pods')) requests.set('pods', requests.get('pods')! - 1n);
  return { ...pod, shape: { ...pod.shape, requests } };
}
