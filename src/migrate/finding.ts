import { compareText } from '../model/intern.js';
import type { ApiObject } from '../model/kinds.js';

const EXAMPLES = 3;

/** Something in use that tutti treats differently. */
export interface Finding {
  /** A plugin, a field or an annotation. */
  readonly subject: string;
  readonly difference: string;
  /** Whether work would wait for ever, or lose a hard constraint. */
  readonly blocks: boolean;
  readonly objects: number;
  /** The first few, as `Kind namespace/name`. */
  readonly examples: readonly string[];
}

export type Difference = Pick<Finding, 'subject' | 'difference' | 'blocks'>;

export const differs = (subject: string, difference: string): Difference => ({ subject, difference, blocks: false });
export const blocks = (subject: string, difference: string): Difference => ({ subject, difference, blocks: true });

/** Counts the objects that each difference affects. */
export class Findings {
  readonly #bySubject = new Map<string, Difference & { objects: number; examples: string[] }>();

  add(difference: Difference, objects: readonly ApiObject[]): void {
    const finding = this.#bySubject.get(difference.subject) ?? { ...difference, objects: 0, examples: [] };
    this.#bySubject.set(difference.subject, finding);
    finding.objects += objects.length;
    for (const { kind, metadata } of objects.slice(0, EXAMPLES - finding.examples.length))
      finding.examples.push(`${kind} ${metadata.namespace ? `${metadata.namespace}/` : ''}${metadata.name}`);
  }

  /** Those that block come first, and then those that affect most. */
  list(): Finding[] {
    return [...this.#bySubject.values()].sort(
      (a, b) => Number(b.blocks) - Number(a.blocks) || b.objects - a.objects || compareText(a.subject, b.subject),
    );
  }
}
