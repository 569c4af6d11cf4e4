// A viewer on a test world.
import { onTestFinished } from 'vitest';
import { Engine } from '../../src/engine/engine.js';
import { Viewer } from '../../src/inspect/viewer.js';
import { defaultProfile, defaultSettings } from '../../src/model/settings.js';

/** With no `profiles`, the viewer has no configuration. */
export async function viewerOn(world, { profiles, wrap = (api) => api } = {}) {
  const engine = new Engine({ workers: 0 });
  onTestFinished(() => engine.close());
  const settings = profiles && defaultSettings(profiles.map((name) => defaultProfile(name)));
  const viewer = new Viewer({ api: wrap(world.cluster.connect()), clock: world.clock, engine, settings });
  await Promise.all([viewer.loaded, world.settle(10_000)]);
  return viewer;
}

/** Reads between rounds, which need the virtual clock to move. */
export async function readFrom(world, viewer, look) {
  const [seen] = await Promise.all([viewer.read(look), world.settle(1)]);
  return seen;
}
