import type { ApiObject } from './kinds.js';
import { integer } from './raw.js';

export interface PriorityClass {
  readonly name: string;
  readonly value: number;
  readonly globalDefault: boolean;
  readonly mayPreempt: boolean;
}

export function parsePriorityClass(object: ApiObject): PriorityClass {
  return {
    name: object.metadata.name,
    value: integer(object.value) ?? 0,
    globalDefault: object.globalDefault === true,
    mayPreempt: object.preemptionPolicy !== 'Never',
  };
}
