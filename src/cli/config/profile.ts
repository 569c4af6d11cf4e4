import { defaultProfile, type Profile } from '../../model/settings.js';
import { PLUGIN_ARGS } from './plugin-args.js';
import { isPlugin, readPlugins, unknownPlugin } from './plugins.js';
import { anything, distinct, fields, ignored, integer, text, type Place } from './readers.js';

export const percentageOfNodesToScore = ignored(integer(0, 100), 'every node is scored');

function readPluginConfig(value: unknown, place: Place): Partial<Profile> {
  const entries = distinct(fields({ name: text, args: anything }, 'name'), ({ name }) => name)(value, place);
  const changes = entries.flatMap(({ name, args }, index) => {
    if (Object.hasOwn(PLUGIN_ARGS, name))
      return Object.entries(PLUGIN_ARGS[name]!(args ?? {}, place.at(index, 'args')));
    place.at(index).noEffect(isPlugin(name) ? `${name} takes no args here` : unknownPlugin(name));
    return [];
  });
  return Object.fromEntries(changes.filter(([, setting]) => setting !== undefined));
}

export function readProfile(value: unknown, place: Place, isOnlyProfile: boolean): Profile {
  const { schedulerName, plugins, pluginConfig } = fields({
    schedulerName: text,
    percentageOfNodesToScore,
    plugins: readPlugins,
    pluginConfig: readPluginConfig,
  })(value, place);
  if (!schedulerName && !isOnlyProfile) throw place.at('schedulerName').error('is required with several profiles');

  const usual = defaultProfile(schedulerName);
  const { filters, weights, evicts } = plugins ?? { ...usual, evicts: true };
  // Volcano evicts nothing unless it is told to, and neither does its stand-in.
  const mayEvict = evicts && !(pluginConfig?.standsInForVolcano ?? usual.standsInForVolcano);
  return { ...usual, filters, weights, preemption: mayEvict, reclaim: mayEvict, ...pluginConfig };
}
