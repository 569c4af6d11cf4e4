// A file is parsed a piece at a time, so that it is never held whole: a document, or an item of a large List.

/** A shorter document is parsed whole. */
export const WHOLE_CHARACTERS = 2 ** 20;
export const PIECE_CHARACTERS_MAX = 256 * 2 ** 20;

export interface Piece {
  readonly text: string;
  /** The lines of the file before it. */
  readonly linesBefore: number;
  /** For a piece of a List: the text that came before the items, which may say what kind they are. */
  readonly listHead?: string | undefined;
}

export interface Cutter {
  write(text: string): void;
  end(): void;
}

/** The text is not well-formed, or is too large, at this line. */
export class Unparsed extends Error {
  constructor(
    readonly line: number,
    message: string,
  ) {
    super(message);
  }
}

export const tooLarge = (line: number): Unparsed =>
  new Unparsed(
    line,
    `this document, or this item of a List, is larger than the limit of ${PIECE_CHARACTERS_MAX / 2 ** 20} MiB`,
  );
