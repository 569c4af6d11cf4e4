// Builders for the tests of time limits.
import { gang, pod } from '../support/objects.js';
import { gpuNodes } from '../support/sharing.js';
import { World } from '../support/world.js';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;

export const limited = (limit) => ({ annotations: { 'tutti.scheduler/time-limit': limit } });

/** A pod that takes a whole node, and may run for so many minutes. */
export const lasting = (name, minutes, { spec, ...rest } = {}) =>
  pod(name, {
    gpu: 8,
    ...rest,
    spec: {
      terminationGracePeriodSeconds: 0,
      activeDeadlineSeconds: minutes && 60 * minutes,
      restartPolicy: 'Never',
      ...spec,
    },
  });

/** A gang of whole nodes that evicts no one. */
export const wide = (name, size, spec = {}, options = {}) =>
  gang(name, size, {
    dialect: 'volcano',
    each: {
      gpu: 8,
      spec: {
        priority: 10,
        preemptionPolicy: 'Never',
        restartPolicy: 'Never',
        terminationGracePeriodSeconds: 0,
        ...spec,
      },
    },
    ...options,
  });

/** Two nodes. One is busy for up to an hour, and both are held for the gang `big`. */
export const heldForAnHour = (...more) =>
  new World(gpuNodes(2), lasting('old', 60, { spec: { nodeName: 'n0' } }), wide('big', 2), more);
