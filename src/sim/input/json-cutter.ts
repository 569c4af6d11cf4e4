import { type Cutter, type Piece, PIECE_CHARACTERS_MAX, tooLarge, Unparsed } from './pieces.js';
import { YamlCutter } from './yaml-cutter.js';

const [QUOTE, BACKSLASH, NEWLINE, SPACE, BYTE_ORDER_MARK] = [0x22, 0x5c, 0x0a, 0x20, 0xfeff];
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = [0x7b, 0x7d, 0x5b, 0x5d];

/** Cuts JSON documents, and the items of Lists and of bare arrays, by their brackets alone. */
export class JsonCutter implements Cutter {
  readonly #emit: (piece: Piece) => void;
  /** The piece so far, from earlier chunks. */
  #held = '';
  #lines = 0;
  #linesBefore = 0;
  #depth = 0;
  #inString = false;
  #isEscaped = false;
  /** While within a list of items: the depth of its elements, and the text before it. */
  #items: { readonly depth: number; readonly head: string } | undefined;
  #wasList = false;
  /** Takes over at anything that is not JSON, such as `---`. */
  #rest: Cutter | undefined;

  constructor(emit: (piece: Piece) => void) {
    this.#emit = emit;
  }

  write(text: string): void {
    if (this.#rest) return this.#rest.write(text);
    let from = 0;
    const take = (to: number): string => {
      const piece = this.#held + text.slice(from, to);
      [this.#held, from] = ['', to];
      return piece;
    };
    for (let at = 0; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code === NEWLINE) this.#lines++;
      if (this.#inString) {
        this.#inString = this.#isEscaped || code !== QUOTE;
        this.#isEscaped = !this.#isEscaped && code === BACKSLASH;
      } else if (code === OPEN_OBJECT || code === OPEN_ARRAY) {
        if (this.#depth === (this.#items?.depth ?? 0)) this.#begin(take(at));
        if (++this.#depth <= 2 && code === OPEN_ARRAY && !this.#items) this.#enterList(take(at + 1));
      } else if (code === CLOSE_OBJECT || code === CLOSE_ARRAY) {
        if (this.#depth === this.#items?.depth) this.#leaveList(take(at));
        if (--this.#depth === (this.#items?.depth ?? 0)) this.#finish(take(at + 1));
      } else if (this.#depth === 0 && code > SPACE && code !== BYTE_ORDER_MARK) {
        this.#rest = new YamlCutter(this.#emit, this.#lines);
        return this.#rest.write(text.slice(at));
      } else if (code === QUOTE) this.#inString = true;
    }
    this.#held += text.slice(from);
    if (this.#held.length > PIECE_CHARACTERS_MAX) throw tooLarge(this.#linesBefore + 1);
  }

  end(): void {
    if (this.#rest) this.#rest.end();
    else if (this.#depth > 0)
      throw new Unparsed(this.#lines + 1, 'the JSON ends before its brackets are closed, so the file may be cut short');
  }

  #begin(between: string): void {
    if (/[^\s,\uFEFF]/.test(between))
      throw new Unparsed(this.#lines + 1, 'before this line, a List has something that is not an object');
    this.#linesBefore = this.#lines;
  }

  #enterList(head: string): void {
    if (this.#depth === 1 || /"items"\s*:\s*\[$/.test(head)) this.#items = { depth: this.#depth, head };
    else this.#held = head;
  }

  #leaveList(between: string): void {
    this.#begin(between);
    this.#items = undefined;
    this.#wasList = true;
  }

  #finish(text: string): void {
    const [linesBefore, listHead] = [this.#linesBefore, this.#items?.head];
    if (!this.#wasList)
      this.#emit({ text: listHead === undefined ? text : `{"items":[${text}]}`, linesBefore, listHead });
    this.#wasList = false;
  }
}
