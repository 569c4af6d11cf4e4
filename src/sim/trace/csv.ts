// A trace of jobs as CSV: what `replay` reads and `record` writes.
import { CsvError, parse } from 'csv-parse/sync';
import { stringify } from 'csv-stringify/sync';
import { quote } from '../../model/raw.js';
import { LONGEST_LIMIT_MS } from '../../model/time.js';
import { decodeText } from '../../runtime/text.js';

export interface TraceJob {
  readonly job: string;
  readonly submit_s: number;
  readonly duration_s: number;
  readonly gpus: number;
  readonly queue?: string | undefined;
  readonly priority?: number | undefined;
  readonly limit_s?: number | undefined;
}

export const TRACE_BYTES_MAX = 32 * 2 ** 20;
const JOBS_MAX = 500_000;
const REQUIRED = ['job', 'submit_s', 'duration_s', 'gpus'] as const;
const COLUMNS = [...REQUIRED, 'queue', 'priority', 'limit_s'] as const;
type Column = (typeof COLUMNS)[number];

const DELIMITERS = [',', ';', '\t', '|'];
/** A title may stand above the header. */
const HEADER_WITHIN = 20;
const RANGES = {
  submit_s: { least: 0, most: 1e10, whole: false },
  duration_s: { least: 0, most: LONGEST_LIMIT_MS / 1000, whole: false },
  limit_s: { least: 1, most: LONGEST_LIMIT_MS / 1000, whole: false },
  gpus: { least: 0, most: 1_000_000, whole: true },
  priority: { least: -(2 ** 31), most: 2 ** 31 - 1, whole: true },
};

interface Row {
  readonly record: string[];
  readonly info: { readonly lines: number };
}

const nameOf = (cell: string): string =>
  cell
    .trim()
    .toLowerCase()
    .replace(/[\s-]+/g, '_');

/** Jobs in order of submission. Throws an error of the form `source:line: cause`. */
export function readTrace(bytes: Uint8Array, source: string): TraceJob[] {
  const lines = decodeText(bytes).split(/\r\n|\r|\n/);
  const { at, delimiter, names } = findHeader(lines, source);
  const jobs = new Map<string, { job: TraceJob; line: number }>();
  let gpus = 0;
  for (const { record, info } of rowsOf(lines.slice(at + 1).join('\n'), delimiter, source, at + 1)) {
    const line = at + 1 + info.lines;
    // Recordings that have been joined repeat the header.
    if (record.every((cell, index) => nameOf(cell) === names[index])) continue;
    if (record.slice(names.length).some(Boolean))
      throw new Error(`${source}:${line}: this row has ${record.length} cells, and the header has ${names.length}`);
    const refuse = (column: Column, cause: string): never => {
      throw new Error(`${source}:${line}: column ${names.indexOf(column) + 1} (${column}) ${cause}`);
    };
    const job = readJob((column) => record[names.indexOf(column)] ?? '', delimiter !== ',', refuse);
    if (/^(grand )?total:?$/i.test(job.job) && jobs.size > 1 && job.gpus === gpus)
      refuse('job', `is ${quote(job.job)}, and the row sums those above it; remove it`);
    gpus += job.gpus;
    if (jobs.has(job.job)) refuse('job', `is ${quote(job.job)}, as on line ${jobs.get(job.job)!.line}`);
    if (jobs.set(job.job, { job, line }).size > JOBS_MAX)
      throw new Error(`${source}: the trace has more than the limit of ${JOBS_MAX} jobs`);
  }
  if (jobs.size === 0) throw new Error(`${source}: the trace has no jobs`);
  return Array.from(jobs.values(), ({ job }) => job).sort((a, b) => a.submit_s - b.submit_s);
}

function findHeader(lines: readonly string[], source: string): { at: number; delimiter: string; names: string[] } {
  const candidates = lines.slice(0, HEADER_WITHIN).flatMap((line, at) =>
    DELIMITERS.map((delimiter) => {
      const [cells = []] = parse(line, { delimiter, relax_quotes: true, skip_records_with_error: true, trim: true });
      const names = cells.map(nameOf);
      return { at, delimiter, names, missing: REQUIRED.filter((column) => !names.includes(column)) };
    }),
  );
  const best = candidates.reduce((a, b) => (b.missing.length < a.missing.length ? b : a));
  const twice = COLUMNS.find((column) => best.names.indexOf(column) !== best.names.lastIndexOf(column));
  if (twice) throw new Error(`${source}:${best.at + 1}: the header names ${twice} twice`);
  if (best.missing.length === 0) return best;
  throw new Error(
    `${source}:${best.at + 1}: the header lacks ${best.missing.join(', ')}; it needs ${REQUIRED.join(', ')}`,
  );
}

function rowsOf(text: string, delimiter: string, source: string, linesBefore: number): Row[] {
  const leniency = { trim: true, relax_column_count: true, skip_records_with_empty_values: true };
  try {
    return parse(text, { delimiter, info: true, ...leniency }) as unknown as Row[];
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const cause = `column ${Number(error.index) + 1} has a quotation mark that is out of place or never closed`;
    throw new Error(`${source}:${linesBefore + Number(error.lines)}: ${cause}`, { cause: error });
  }
}

function readJob(
  cellOf: (column: Column) => string,
  decimalComma: boolean,
  refuse: (column: Column, cause: string) => never,
): TraceJob {
  const number = (column: keyof typeof RANGES): number | undefined => {
    const cell = cellOf(column);
    if (cell === '') return undefined;
    if (/^[1-9]\d{0,2}(,\d{3})+$/.test(cell))
      refuse(column, `is ${quote(cell)}, whose comma may mark thousands or a fraction; write it without one`);
    if (decimalComma && /^[1-9]\d{0,2}(\.\d{3})+$/.test(cell))
      refuse(column, `is ${quote(cell)}, whose point may mark thousands or a fraction; write it without one`);
    const written = decimalComma ? cell.replace(',', '.') : cell;
    const value = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(written) ? Number(written) : NaN;
    const { least, most, whole } = RANGES[column];
    if (value >= least && value <= most && (!whole || Number.isInteger(value))) return value;
    return refuse(column, `is ${quote(cell)}, but must be a ${whole ? 'whole ' : ''}number from ${least} to ${most}`);
  };
  const name = (column: Column): string | undefined => cellOf(column).replace(/^'(?=[=+\-@\t\r])/, '') || undefined;
  return {
    job: name('job') ?? refuse('job', 'is empty'),
    submit_s: number('submit_s') ?? refuse('submit_s', 'is empty'),
    duration_s: number('duration_s') ?? refuse('duration_s', 'is empty'),
    gpus: number('gpus') ?? refuse('gpus', 'is empty'),
    // Kubernetes names are in lower case.
    queue: name('queue')?.normalize().toLowerCase(),
    priority: number('priority'),
    limit_s: number('limit_s'),
  };
}

export const TRACE_HEADER = `${COLUMNS.join()}\n`;

/** A name that begins like a formula gets an apostrophe, which `readTrace` takes off again. */
export function traceRow(job: TraceJob): string {
  const asText = (name = ''): string => stringify([[name]], { escape_formulas: true, eof: false, quoted_empty: false });
  const { submit_s, duration_s, gpus, priority = '', limit_s = '' } = job;
  return `${[asText(job.job), submit_s, duration_s, gpus, asText(job.queue), priority, limit_s].join()}\n`;
}
