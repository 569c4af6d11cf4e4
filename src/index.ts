export type { ApiObject } from './model/kinds.js';
export type { Settings } from './model/settings.js';
export { parseManifests } from './sim/input/manifests.js';
export type { Report } from './simulation/report.js';
export { simulate, type SimulateOptions } from './simulation/simulate.js';
