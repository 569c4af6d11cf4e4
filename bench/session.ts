import assert from 'node:assert/strict';
import type { ApiObject } from '../dist/model/kinds.js';
import { defaultProfile } from '../dist/model/settings.js';
import type { Unit } from '../dist/model/unit.js';
import { type Random, seeded } from '../test/support/random.js';
import { measure, type Result, type SampleCount } from './measure.js';
import { Stage } from './stage.js';
import { assertValid, type Placed } from './validity.js';
import { background, gpuNodes } from './workloads.js';

type Sizes = Record<'small' | 'medium' | 'large' | 'gang' | 'preemptor' | 'seconds', number> & { turns: SampleCount };

export const FULL: Sizes = {
  small: 500,
  medium: 5000,
  large: 100_000,
  gang: 1000,
  preemptor: 256,
  seconds: 0.75,
  turns: 7,
};
export const QUICK: Sizes = {
  small: 100,
  medium: 1000,
  large: 4000,
  gang: 100,
  preemptor: 32,
  seconds: 0.05,
  turns: 1,
};

/** The same scores in an order that the block index does not serve. That takes a pass over every node, and so gives the workers something to do. */
const UNINDEXED = { ...defaultProfile(), balancedResources: ['memory', 'cpu'] };

/** What the cases of one run share. */
export class Session {
  #current: { readonly key: string; readonly stage: Stage } | undefined;

  constructor(
    readonly sizes: Sizes,
    readonly seed: number,
  ) {}

  random(): Random {
    return seeded(this.seed);
  }

  /** Builds a stage unless the last one had the same key. Only one is kept, since a large one slows the collector. */
  async stage(key: string, build: () => Stage): Promise<Stage> {
    if (this.#current?.key !== key) {
      await this.close();
      this.#current = { key, stage: build() };
    }
    return this.#current.stage;
  }

  /** GPU nodes, partly used. */
  usualStage(nodeCount: number, workers = 0): Promise<Stage> {
    return this.stage(`${nodeCount} nodes, ${workers} workers`, () => {
      const nodes = gpuNodes(nodeCount);
      return new Stage([...nodes, ...background(nodes, this.random())], workers, workers > 0 ? UNINDEXED : undefined);
    });
  }

  /** Times planning these objects, once it has shown that every pod gets a valid node. */
  timePlanning(
    stage: Stage,
    objects: readonly ApiObject[],
    check?: (placed: Placed[]) => void,
    plan = (units: Unit[]): Promise<Placed[]> => stage.plan(units),
  ): Promise<Result> {
    return stage.withUnits(objects, async (units) => {
      const placed = await plan(units);
      assert.equal(placed.length, objects.filter(({ kind }) => kind === 'Pod').length, 'some pods were not placed');
      assertValid(stage.nodes, stage.running, placed);
      check?.(placed);
      return { pods: placed.length, ...(await measure(() => plan(units), this.sizes.seconds)) };
    });
  }

  async close(): Promise<void> {
    await this.#current?.stage.close();
    this.#current = undefined;
  }
}
