import { type Cutter, type Piece, PIECE_CHARACTERS_MAX, tooLarge, WHOLE_CHARACTERS } from './pieces.js';

const MARKER = /^(---|\.\.\.)(\s|$)/;
const KEY = /^[A-Za-z][\w -]*(?=:(\s|$))/;
/** What Helm prints before the manifests. */
const HELM_HEADER = /^(NAME: |Pulled: |Digest: sha|Release ".*" (has been|does not))/;
const HELM_HEADING = /^(HOOKS|MANIFEST):\s*$/;
/** Where `cat` has joined two files. Any other mark may be part of a value. */
const JOINT = /^\uFEFF+|(?<=[^\s"'])\uFEFF(?=---|apiVersion:|kind:|#|\{)/;
/** A later item may have an alias of it. */
const ANCHOR = /^ *(- )?([\w./-]+: )?&[\w-]+(\s|$)/;

interface Items {
  /** The index of the line `items:`. */
  at: number;
  /** What each item starts with. */
  dash?: string | undefined;
  /** Set once the List is being cut. */
  head?: string;
  /** Nothing more of it may be cut. */
  isClosed?: boolean;
}

/** Cuts YAML by its lines alone. It also parts files that were joined with no `---`, and drops Helm's own output. */
export class YamlCutter implements Cutter {
  readonly #emit: (piece: Piece) => void;
  #partLine = '';
  #lines: string[] = [];
  #size = 0;
  #linesBefore: number;
  #firstKey: string | undefined;
  #hasContent = false;
  #items: Items | undefined;
  #helm: 'header' | 'manifests' | 'notes' | 'notes or more' | undefined;

  constructor(emit: (piece: Piece) => void, linesBefore = 0) {
    this.#emit = emit;
    this.#linesBefore = linesBefore;
  }

  write(text: string): void {
    const lines = text.split('\n');
    lines[0] = this.#partLine + lines[0];
    this.#partLine = lines.pop()!;
    for (const line of lines) this.#take(line);
    if (this.#size + this.#partLine.length > PIECE_CHARACTERS_MAX) throw tooLarge(this.#linesBefore + 1);
  }

  end(): void {
    this.#take(this.#partLine);
    this.#endDocument();
  }

  #take(line: string): void {
    const joint = line.includes('\uFEFF') ? JOINT.exec(line) : null;
    if (joint) {
      this.#add(line.slice(0, joint.index));
      this.#endDocument();
      this.#linesBefore--;
      this.#helm = undefined;
      line = line.slice(joint.index + joint[0].length);
    }
    if (line[0] !== ' ' || !this.#hasContent) this.#readMargin(line);
    if (this.#helm && (this.#helm !== 'manifests' || HELM_HEADING.test(line))) line = '';
    if (this.#items && !this.#items.isClosed) this.#readItems(this.#items, line);
    this.#add(line);
  }

  #readMargin(line: string): void {
    const key = KEY.exec(line)?.[0];
    const isMarker = MARKER.test(line);
    // `kubectl get -o yaml >>` writes no marker, and begins each document with the same key.
    const isType = key === 'apiVersion' || key === 'kind';
    const beginsAgain = isType && key === this.#firstKey;
    const isHelms = this.#helm !== undefined && (key === 'NOTES' || HELM_HEADER.test(line));
    if (this.#hasContent && (isMarker || beginsAgain || isHelms)) this.#endDocument();
    // Helm's notes are free text, which only another file's start ends.
    if (this.#helm === 'notes' && isMarker) this.#helm = 'notes or more';
    else if (this.#helm && key === 'NOTES') this.#helm = 'notes';
    else if (this.#helm === 'header' ? isMarker || isType : this.#helm === 'notes or more' && isType)
      this.#helm = 'manifests';
    else if (!this.#hasContent && HELM_HEADER.test(line)) this.#helm = 'header';
    if ((this.#helm && this.#helm !== 'manifests') || /^(\s*(#|$)|%|(---|\.\.\.)\s*$)/.test(line)) return;
    if (!this.#hasContent) this.#firstKey = key;
    this.#hasContent = true;
    if (/^items:\s*$/.test(line)) this.#items = { at: this.#lines.length };
    else if (key && this.#items) this.#items.isClosed = true;
  }

  #readItems(items: Items, line: string): void {
    if (items.dash === undefined) return void (items.dash = /^ *-(?=\s|$)/.exec(line)?.[0]);
    if (!line.startsWith(items.dash) || (items.head === undefined && this.#size < WHOLE_CHARACTERS)) return;
    if (this.#lines.some((held) => held.includes('&') && ANCHOR.test(held))) return void (items.isClosed = true);
    items.head ??= this.#lines.slice(0, items.at).join('\n');
    this.#linesBefore += items.at;
    this.#lines.splice(0, items.at);
    this.#flush();
    // The next piece is a List of its own.
    items.at = 0;
    this.#linesBefore--;
    this.#add('items:');
  }

  #add(line: string): void {
    this.#lines.push(line);
    this.#size += line.length + 1;
  }

  #flush(): void {
    const piece = { text: this.#lines.join('\n'), linesBefore: this.#linesBefore, listHead: this.#items?.head };
    this.#linesBefore += this.#lines.length;
    [this.#lines, this.#size] = [[], 0];
    this.#emit(piece);
  }

  #endDocument(): void {
    this.#flush();
    this.#hasContent = false;
    this.#firstKey = this.#items = undefined;
  }
}
