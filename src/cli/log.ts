import type { Fields, Log } from '../runtime/log.js';

export type LogFormat = 'text' | 'json';

/** `level` is undefined for an error. */
type Formatter = (level: number | undefined, message: string, fields: Fields) => string;

/** JSON leaves these as they are, yet terminals and log collectors act on them. */
const UNSAFE = /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g;
const quote = (value: unknown): string =>
  JSON.stringify(value).replace(UNSAFE, (unsafe) => `\\u${unsafe.charCodeAt(0).toString(16).padStart(4, '0')}`);

const FORMATTERS: Record<LogFormat, Formatter> = {
  // klog's layout, so that a collector's parser for kube-scheduler goes on working. Such parsers need a `file:line`.
  text(level, message, fields) {
    const time = new Date().toISOString();
    const stamp = `${time.slice(5, 7)}${time.slice(8, 10)} ${time.slice(11, 23)}000`;
    let line = `${level === undefined ? 'E' : 'I'}${stamp} ${String(process.pid).padStart(7)} tutti:0] ${quote(message)}`;
    for (const [key, value] of Object.entries(fields)) if (value !== undefined) line += ` ${key}=${quote(value)}`;
    return line;
  },
  json: (level, message, fields) => quote({ ts: Date.now(), msg: message, v: level, ...fields }),
};

export function createLog(
  format: LogFormat,
  verbosity: number,
  write: (line: string) => void = (line) => process.stderr.write(line),
): Log {
  const print = (level: number | undefined, message: string, fields: Fields = {}): void =>
    write(`${FORMATTERS[format](level, message, fields)}\n`);
  return {
    error: (message, fields) => print(undefined, message, fields),
    info: (message, fields) => print(0, message, fields),
    verbose(level, message, fields) {
      if (level <= verbosity) print(level, message, fields);
    },
  };
}
