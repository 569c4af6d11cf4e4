export type { ApiObject } from './model/kinds.js';
export type { Settings } from './model/settings.js';
export { parseManifests } from './sim/input/manifests.js';
export type { Report } from './sim/report.js';
export { simulate, type SimulateOptions } from './simulation.js';
