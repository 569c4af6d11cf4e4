import { distinct, duration, fields, flag, ignored, integer, list, text, type Place, type Read } from './readers.js';

const extender = fields(
  {
    urlPrefix: text,
    filterVerb: text,
    prioritizeVerb: text,
    bindVerb: text,
    preemptVerb: ignored(text, 'extenders are not asked about victims'),
    weight: integer(0),
    nodeCacheCapable: flag,
    ignorable: flag,
    httpTimeout: duration,
    managedResources: distinct(fields({ name: text, ignoredByScheduler: flag }, 'name'), ({ name }) => name),
    enableHTTPS: flag,
    tlsConfig: fields({
      insecure: flag,
      serverName: text,
      certFile: text,
      keyFile: text,
      caFile: text,
      certData: text,
      keyData: text,
      caData: text,
    }),
  },
  'urlPrefix',
);

export function readExtenders(value: unknown, place: Place): Read<typeof extender>[] {
  const extenders = list(extender)(value, place);
  extenders.forEach(({ urlPrefix, prioritizeVerb, weight }, index) => {
    if (!/^https?:\/\//.test(urlPrefix) || !URL.canParse(urlPrefix))
      throw place.at(index, 'urlPrefix').error(`must be an http or https URL, not "${urlPrefix}"`);
    if (prioritizeVerb && !weight) throw place.at(index, 'weight').error('must be positive with a prioritizeVerb');
  });
  if (extenders.filter(({ bindVerb }) => bindVerb).length > 1) throw place.error('only one may have a bindVerb');
  return extenders;
}
