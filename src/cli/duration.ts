export { parseDuration } from '../model/duration.js';

export const DURATION_WANTED = 'must be a duration with a unit, such as 15s or 1m30s';
