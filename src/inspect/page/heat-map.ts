import { byId } from './dom.js';
import { formatPercent, sumOf } from './format.js';
import { type Block, type Group, type Layout, layOut, nodeAt, nodeBeside, TITLE_HEIGHT } from './layout.js';

/** One resource on every node. */
export interface Heat {
  readonly groups: readonly Group[];
  readonly used: readonly number[];
  readonly total: readonly number[];
  readonly cordoned: readonly number[];
  readonly down: readonly number[];
  /** These are outlined, and the rest dimmed. */
  readonly found: ReadonlySet<number> | undefined;
  readonly selected: number | undefined;
}

/** The stylesheet has a colour for idle, for each quarter, and for full. */
const HEAT_LEVELS = 6;
const PERCENT_WIDTH = 34;
const INKS = ['text', 'muted', 'line', 'warning', 'error', 'found', 'card'] as const;
type Ink = Record<(typeof INKS)[number], string>;
const ARROWS: Record<string, [across: number, down: number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  Enter: [0, 0],
};

const heatLevel = (used: number, total: number): number =>
  used >= total ? HEAT_LEVELS - 1 : Math.ceil(((HEAT_LEVELS - 2) * used) / total);

/** The canvas is as large as the view and no larger, so a redraw costs the same for any number of nodes. */
export class HeatMap {
  onHover: (node: number | undefined, pointer: PointerEvent) => void = () => {};
  onSelect: (node: number | undefined) => void = () => {};

  readonly #view = byId('map');
  readonly #extent = byId('extent');
  readonly #canvas = byId<HTMLCanvasElement>('canvas');
  readonly #pen = this.#canvas.getContext('2d')!;
  #heat: Heat = { groups: [], used: [], total: [], cordoned: [], down: [], found: undefined, selected: undefined };
  #layout: Layout = layOut([], 0, 0);
  #hovered: number | undefined;

  constructor() {
    new ResizeObserver(() => this.show(this.#heat)).observe(this.#view);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.#draw());
    this.#view.addEventListener('scroll', () => this.#draw());
    for (const type of ['pointermove', 'pointerleave'] as const)
      this.#canvas.addEventListener(type, (pointer) => this.#point(pointer));
    this.#canvas.addEventListener('click', ({ offsetX, offsetY }) =>
      this.onSelect(nodeAt(this.#layout, offsetX, offsetY + this.#view.scrollTop)),
    );
    this.#view.addEventListener('keydown', (event) => this.#press(event));
  }

  show(heat: Heat): void {
    this.#heat = heat;
    this.#layout = layOut(heat.groups, this.#view.clientWidth, this.#view.clientHeight);
    this.#extent.style.height = `${this.#layout.height}px`;
    this.#draw();
  }

  /** Brings the first of these nodes into view, unless it is there. */
  reveal(wanted: ReadonlySet<number>): void {
    const isWanted = (node: number): boolean => wanted.has(node);
    const block = this.#layout.blocks.find(({ nodes }) => nodes.some(isWanted));
    if (!block) return;
    const { scrollTop, clientHeight } = this.#view;
    const top = block.top + Math.floor(block.nodes.findIndex(isWanted) / block.columns) * this.#layout.pitch;
    if (top < scrollTop || top + this.#layout.pitch > scrollTop + clientHeight)
      this.#view.scrollTop = top - clientHeight / 3;
  }

  #press(event: KeyboardEvent): void {
    const { selected, found } = this.#heat;
    if (!Object.hasOwn(ARROWS, event.key)) return;
    event.preventDefault();
    const [first] = selected === undefined ? (found ?? []) : [];
    const node = first ?? nodeBeside(this.#layout, selected, ...ARROWS[event.key]!);
    this.onSelect(node);
    if (node !== undefined) this.reveal(new Set([node]));
  }

  #point(pointer: PointerEvent): void {
    const { type, offsetX, offsetY } = pointer;
    const node = type === 'pointerleave' ? undefined : nodeAt(this.#layout, offsetX, offsetY + this.#view.scrollTop);
    this.onHover(node, pointer);
    if (node === this.#hovered) return;
    this.#hovered = node;
    this.#draw();
  }

  #draw(): void {
    const { clientWidth: width, scrollTop } = this.#view;
    const { blocks, pitch } = this.#layout;
    const height = Math.min(this.#view.clientHeight, this.#layout.height);
    Object.assign(this.#canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(this.#canvas.style, { width: `${width}px`, height: `${height}px` });
    this.#pen.scale(devicePixelRatio, devicePixelRatio);
    this.#pen.translate(0, -scrollTop);

    const style = getComputedStyle(this.#view);
    const colour = (name: string): string => style.getPropertyValue(`--${name}`);
    const levels = Array.from({ length: HEAT_LEVELS }, (_, level) => colour(`heat-${level}`));
    const ink = Object.fromEntries(INKS.map((name) => [name, colour(name)])) as Ink;
    this.#pen.font = `11px ${style.fontFamily}`;
    for (const block of blocks) {
      const firstRow = Math.max(0, Math.floor((scrollTop - block.top) / pitch));
      const endRow = Math.min(block.rows, Math.ceil((scrollTop + height - block.top) / pitch));
      if (firstRow >= block.rows || block.top - TITLE_HEIGHT > scrollTop + height) continue;
      this.#drawTitle(block, ink);
      const end = Math.min(block.nodes.length, endRow * block.columns);
      for (let index = firstRow * block.columns; index < end; index++) this.#drawNode(block, index, levels, ink);
    }
  }

  #drawTitle({ title, nodes, left, top, columns }: Block, { text, muted }: Ink): void {
    const pen = this.#pen;
    const width = columns * this.#layout.pitch - 2;
    const sum = (column: readonly number[]): number => sumOf(nodes.map((node) => column[node]!));
    // Labels tend to differ at the end, so that is the part to keep.
    let kept = title.slice(-64);
    const shown = (): string => (kept === title ? title : `…${kept}`);
    while (kept && pen.measureText(shown()).width > width - PERCENT_WIDTH) kept = kept.slice(1);
    Object.assign(pen, { globalAlpha: 1, fillStyle: text, textAlign: 'left' });
    pen.fillText(shown(), left, top - 6);
    Object.assign(pen, { fillStyle: muted, textAlign: 'right' });
    pen.fillText(formatPercent(sum(this.#heat.used), sum(this.#heat.total)), left + width, top - 6);
  }

  #drawNode(block: Block, index: number, levels: string[], ink: Ink): void {
    const pen = this.#pen;
    const { pitch } = this.#layout;
    const { used, total, cordoned, down, found, selected } = this.#heat;
    const node = block.nodes[index]!;
    const side = pitch - (pitch < 11 ? 1 : 2);
    const x = block.left + (index % block.columns) * pitch;
    const y = block.top + Math.floor(index / block.columns) * pitch;
    pen.globalAlpha = !found || found.has(node) || node === selected ? 1 : 0.25;
    if (total[node]) {
      pen.fillStyle = levels[heatLevel(used[node]!, total[node])]!;
      pen.fillRect(x, y, side, side);
    }
    const isPicked = node === selected || node === this.#hovered;
    const outline = isPicked ? ink.text : found?.has(node) ? ink.found : total[node] ? undefined : ink.line;
    if (outline) {
      const lineWidth = outline === ink.line ? 1 : 2;
      Object.assign(pen, { strokeStyle: outline, lineWidth });
      pen.strokeRect(x + lineWidth / 2, y + lineWidth / 2, side - lineWidth, side - lineWidth);
    }
    if (down[node]) {
      const [near, far] = [side / 4, (3 * side) / 4];
      const cross = new Path2D(
        `M${x + near} ${y + near}L${x + far} ${y + far}M${x + far} ${y + near}L${x + near} ${y + far}`,
      );
      // A pale edge shows it on a full node too.
      for (const [strokeStyle, lineWidth] of [
        [ink.card, 4],
        [ink.error, 2],
      ] as const)
        Object.assign(pen, { strokeStyle, lineWidth }).stroke(cross);
    } else if (cordoned[node]) {
      pen.fillStyle = ink.warning;
      pen.beginPath();
      pen.arc(x + side / 2, y + side / 2, Math.max(2, side / 5), 0, 2 * Math.PI);
      pen.fill();
    }
  }
}
