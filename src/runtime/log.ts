export type Fields = Readonly<Record<string, string | number | boolean | undefined>>;

/** Messages are constants. Text from users goes in the fields, where it is escaped. */
export interface Log {
  error(message: string, fields?: Fields): void;
  info(message: string, fields?: Fields): void;
  /** Shown from `-v=level` up. */
  verbose(level: number, message: string, fields?: Fields): void;
}

export const silentLog: Log = { error() {}, info() {}, verbose() {} };
