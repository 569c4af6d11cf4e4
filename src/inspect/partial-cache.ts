import { Cache } from '../cache/cache.js';
import { recallStarts } from '../cache/evidence.js';
import { Engine } from '../engine/engine.js';
import type { Reading } from '../kube/read-once.js';
import { GROUP_KINDS, type Kind, type KindInfo, KINDS } from '../model/kinds.js';
import { fields, text } from '../model/raw.js';
import { defaultProfile, defaultSettings } from '../model/settings.js';
import type { Clock } from '../runtime/clock.js';

// What someone with rights in one namespace can know.

export const NAMESPACE_KINDS: readonly Kind[] = ['pod', ...GROUP_KINDS];

/** A cache of pods and groups alone, with a profile for each scheduler that they name. Nothing can be planned on it. */
export function partialCache({ objects, unread }: Reading, clock: Clock): Cache {
  const schedulers = objects.map(({ kind, spec }) => (kind === 'Pod' ? text(fields(spec).schedulerName) : 'volcano'));
  const profiles = [...new Set(schedulers)].map((name) => defaultProfile(name));
  const cache = new Cache(new Engine({ workers: 0 }), clock, defaultSettings(profiles));
  for (const source of cache.sources.filter(({ kind }) => NAMESPACE_KINDS.includes(kind))) {
    const { kind, apiVersions }: KindInfo = KINDS[source.kind];
    for (const object of objects)
      if (object.kind === kind && apiVersions.includes(object.apiVersion!))
        source.put(source.keyOf(object), source.parse(object));
    source.setAvailability(unread.has(source.kind) ? 'forbidden' : 'ready');
  }
  recallStarts(cache);
  return cache;
}
