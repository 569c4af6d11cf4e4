import type { Advice, Extenders } from '../kube/extenders/extenders.js';
import type { Pod, Status } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { shortfallOf, tallyOf } from '../plan/shortfall.js';
import { CODE, CODE_TEXT } from '../plan/plugins/codes.js';
import type { Cache } from '../cache/cache.js';
import type { Planner } from '../plan/planner.js';
import type { SchedulingQueue } from '../queue/scheduling-queue.js';
import type { Hint } from '../queue/hint.js';
import type { Effects } from './effects.js';

/** An extender's state is its own, so a unit that it refuses is simply asked about again. */
const CONSULT_AGAIN_MS = 10_000;
/** How long a commit may keep the next unit from being asked about. */
const COMMIT_PATIENCE_MS = 2000;

interface Consultation {
  readonly unit: Unit;
  answered: boolean;
  refusal?: Status | undefined;
  cancelPatience?: () => void;
}

/**
 * Asks the HTTP extenders about the units that they manage, while other units go on being planned.
 * One unit is asked about at a time, until its commit ends or stalls, because an extender judges by the binds before.
 */
export class ExtenderCalls {
  readonly #effects: Effects;
  readonly #cache: Cache;
  readonly #planner: Planner;
  readonly #queue: SchedulingQueue;
  readonly #extenders: Extenders;
  /** Keys, first come first served. */
  readonly #waiting = new Set<string>();
  /** The pods that have advice, by their unit's key. It lasts through the commit, for a member that is placed again. */
  readonly #advised = new Map<string, readonly Pod[]>();
  #current: Consultation | undefined;

  constructor(effects: Effects, planner: Planner, queue: SchedulingQueue, extenders: Extenders) {
    this.#effects = effects;
    this.#cache = planner.cache;
    this.#planner = planner;
    this.#queue = queue;
    this.#extenders = extenders;
  }

  manages(unit: Unit): boolean {
    return unit.kind !== 'admission' && unit.members.some((pod) => this.#extenders.manages(pod));
  }

  /** `pending` until the answers are in, when the unit is woken by its key. Then a refusal, or undefined to plan. */
  ask(unit: Unit): 'pending' | Status | undefined {
    if (this.#current?.unit === unit && this.#current.answered) return this.#current.refusal;
    if (this.#current?.unit === unit) return 'pending';
    this.#waiting.add(unit.key);
    this.done(unit.key);
    this.#next();
    return 'pending';
  }

  /** When to ask again about a unit that has failed. */
  hint(): Hint {
    return { events: ['node', 'roomFreed'], at: this.#effects.clock.now() + CONSULT_AGAIN_MS };
  }

  /** The unit that was answered has started its commit. */
  launched(): void {
    this.#current!.cancelPatience = this.#effects.loop.later(COMMIT_PATIENCE_MS, () => this.#moveOn());
  }

  /** The unit has failed, landed or gone. */
  done(key: string): void {
    for (const { uid } of this.#advised.get(key) ?? []) this.#planner.framework.advice.scores.delete(uid);
    this.#advised.delete(key);
    if (this.#current?.unit.key === key) this.#moveOn();
  }

  #moveOn(): void {
    this.#current?.cancelPatience?.();
    this.#current = undefined;
    this.#effects.loop.defer(() => this.#next());
  }

  #next(): void {
    const { loop } = this.#effects;
    const queue = this.#queue;
    const cache = this.#cache;
    const planner = this.#planner;
    for (const key of this.#waiting) {
      if (this.#current) return;
      this.#waiting.delete(key);
      const unit = queue.get(key);
      if (!unit) continue;
      cache.settle();
      planner.begin().view(unit);
      const pods = unit.pods.filter((pod) => this.#extenders.manages(pod));
      const current: Consultation = (this.#current = { unit, answered: false });
      const offers = pods.map((pod) => this.#candidates(pod, unit));
      loop.after(this.#consult(pods, offers), (answers) => {
        if (this.#current !== current) return;
        current.answered = true;
        if (typeof answers === 'string') current.refusal = { reason: 'SchedulerError', message: answers };
        else {
          this.#advised.set(key, pods);
          pods.forEach(({ uid }, index) => planner.framework.advice.scores.set(uid, answers[index]!.scores));
          current.refusal = this.#refusal(unit, answers);
        }
        queue.activate(key);
      });
    }
  }

  /** A lone pod that the extenders refuse everywhere is told their own words, beside those of the other filters. */
  #refusal(unit: Unit, [advice]: readonly Advice[]): Status | undefined {
    if (unit.pods.length > 1 || !advice || advice.scores.size > 0 || advice.refusals.size === 0) return undefined;
    const cache = this.#cache;
    const planner = this.#planner;
    cache.settle();
    planner.begin().view(unit);
    const reasons = new Map(shortfallOf(planner, unit.pods).reasons);
    reasons.delete(CODE_TEXT[CODE.extender]!);
    for (const reason of advice.refusals.values()) reasons.set(reason, (reasons.get(reason) ?? 0) + 1);
    return tallyOf(cache.nodes.ordered.length, reasons);
  }

  /** The nodes that pass tutti's own filters. For a gang, also those that its other members could open up. */
  #candidates(pod: Pod, unit: Unit): string[] {
    const cache = this.#cache;
    const planner = this.#planner;
    const { engine, nodes } = cache;
    const { framework } = planner;
    return engine.withArena((arena) => {
      const codes = arena.copyOf(
        unit.members.length > 1
          ? framework.relaxedCodes(arena, pod, 0)
          : framework.codes(arena, pod, framework.states(pod), 0),
      );
      engine.kernels.filterFit(codes, engine.count, framework.job(arena, pod, codes), 1);
      return nodes.ordered.filter(({ slot }) => engine.heap.u8[codes + slot] === 0).map(({ name }) => name);
    });
  }

  async #consult(pods: readonly Pod[], offers: readonly string[][]): Promise<Advice[] | string> {
    const answers: Advice[] = [];
    for (const [index, pod] of pods.entries()) {
      const nodes = offers[index]!;
      const reply = nodes.length > 0 ? await this.#extenders.consult(pod, nodes) : undefined;
      if (reply && !reply.ok) return reply.message;
      answers.push(reply?.value ?? { scores: new Map(), refusals: new Map() });
    }
    return answers;
  }
}
