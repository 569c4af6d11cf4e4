import yaml from 'js-yaml';
import { isFields } from '../../model/raw.js';
import { Unparsed } from './pieces.js';

export const DEPTH_MAX = 100;
/** How many values aliases and merge keys may add to one file. */
export const ALIASED_VALUES_MAX = 1_000_000;

/** A way to a value: the index of its document, and then keys and indexes. */
export type Path = readonly (string | number)[];

const scalar = (name: string, resolve: (text: string) => boolean, construct: (text: string) => unknown): yaml.Type =>
  new yaml.Type(`tag:yaml.org,2002:${name}`, { kind: 'scalar', resolve, construct });
// Only what prints back as it was written becomes a number, so a label of 1.10 or 007 and a huge amount lose nothing.
const printsBack = (text: string): boolean => String(Number(text)) === text && Number.isFinite(Number(text));

const OPTIONS = {
  maxDepth: DEPTH_MAX + 2,
  maxTotalMergeKeys: ALIASED_VALUES_MAX,
  schema: yaml.FAILSAFE_SCHEMA.extend({
    implicit: [
      scalar(
        'null',
        (text) => /^(~|null|Null|NULL|)$/.test(text ?? ''),
        () => null,
      ),
      scalar(
        'bool',
        (text) => text === 'true' || text === 'false',
        (text) => text === 'true',
      ),
      scalar('int', printsBack, Number),
      scalar(
        'merge',
        (text) => text === '<<',
        (text) => text,
      ),
    ],
    explicit: [scalar('float', printsBack, Number)],
  }),
};

/** What pasted text brings with it, and the parser's own words would not point to. */
const PASTED = [
  { pattern: /^```/m, cause: 'a Markdown code fence is not YAML; remove this line' },
  { pattern: /:\u00a0|^ *\u00a0/m, cause: 'this line has a no-break space where YAML needs a plain one' },
  { pattern: /(^ *|: )\{\{/m, cause: 'this is a template; render it first, as with helm template' },
  { pattern: /\0/, cause: 'this is not text, or files in UTF-8 and in UTF-16 were joined' },
];

/** The documents of a YAML or JSON file. Throws `Unparsed`. */
export function parseDocuments(text: string): unknown[] {
  try {
    return [JSON.parse(text)];
  } catch {
    const at = (index: number): number => text.slice(0, index).split('\n').length;
    // The YAML parser would take such a comment for part of the next key.
    const comment = /^\s*[{[/]/.test(text) ? text.search(/^[ \t]*\/[/*]|[,{[] *\/\/[^"\n]{0,200}$/m) : -1;
    if (comment >= 0) throw new Unparsed(at(comment), 'JSON has no comments; remove this one');
    // JSON is YAML too, so that parser names the line at fault in either.
    try {
      return loadAll(text);
    } catch (error) {
      if (!(error instanceof yaml.YAMLException)) throw error;
      const line = (error.mark as yaml.Mark | undefined)?.line ?? 0;
      const upToFault = text.split('\n', line + 1).join('\n');
      const pasted = PASTED.find(({ pattern }) => pattern.test(upToFault));
      if (pasted) throw new Unparsed(at(text.search(pasted.pattern)), pasted.cause);
      const reason = error.reason.includes('maxDepth')
        ? `this is nested more than ${DEPTH_MAX} levels deep`
        : error.reason;
      const isJoined = /^duplicated/.test(reason) && /^\S/.test(upToFault.split('\n').at(-1)!);
      throw new Unparsed(
        line + 1,
        isJoined ? `${reason}; if two objects were joined here, put --- between them` : reason,
      );
    }
  }
}

/** The line of a value. Parses the text again, so that only a bad file pays for line numbers. */
export function lineOf(text: string, path: Path): number {
  const keyLines = new WeakMap<object, Map<unknown, number>>();
  const open = [new Map<unknown, number>()];
  const documentLines: number[] = [];
  let line = 1;
  let value: unknown;
  try {
    value = loadAll(text, (event, state) => {
      line = state.line + 1;
      if (event === 'open') {
        if (open.push(new Map()) === 2) documentLines.push(line);
        return;
      }
      const children = open.pop()!;
      const result: unknown = state.result;
      if (isFields(result) && !keyLines.has(result)) keyLines.set(result, children);
      if (!open.at(-1)!.has(result)) open.at(-1)!.set(result, line);
    });
  } catch {
    // JSON that nests too deeply for the YAML parser, which stopped where it does.
    return line;
  }
  line = documentLines[Number(path[0])] ?? 1;
  for (const key of path) {
    if (isFields(value)) line = keyLines.get(value)?.get(key) ?? line;
    value = (value as Record<string, unknown> | undefined)?.[key];
    if (isFields(value) && typeof key === 'number') line = keyLines.get(value)?.values().next().value ?? line;
  }
  return line;
}

function loadAll(text: string, listener?: yaml.LoadOptions['listener']): unknown[] {
  // kubectl also takes JSON objects one after another, as jq prints them.
  const separated = /^\s*\{/.test(text) ? text.replace(/(\}[ \r]*\n\s*?)^\{/gm, '$1--- {') : text;
  return yaml.loadAll(separated, null, { ...OPTIONS, listener });
}
