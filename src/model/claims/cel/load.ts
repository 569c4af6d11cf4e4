// Each library is loaded when a selector first needs it, and at once, so that no plan has to wait.
import { createRequire } from 'node:module';
import type * as Cel from '@marcbachmann/cel-js';
import type * as Re2 from 're2js';
import type * as Semver from 'semver';

function lazily<T>(name: string): () => T {
  let library: T | undefined;
  return () => (library ??= createRequire(import.meta.url)(name) as T);
}

export const load = {
  cel: lazily<typeof Cel>('@marcbachmann/cel-js'),
  re2: lazily<typeof Re2>('re2js'),
  semver: lazily<typeof Semver>('semver'),
};
