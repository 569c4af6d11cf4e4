import { byId } from './dom.js';
import { formatPercent } from './format.js';
import { type Block, type Group, type Layout, layOut, nodeAt, TITLE_HEIGHT } from './layout.js';

/** One resource on every node. */
export interface Heat {
  readonly groups: readonly Group[];
  readonly used: readonly number[];
  readonly total: readonly number[];
  readonly cordoned: readonly number[];
  /** Nodes that fail this are dimmed. */
  readonly isFound: (node: number) => boolean;
}

/** The stylesheet has a colour for idle, for each quarter, and for full. */
const HEAT_LEVELS = 6;
const PERCENT_WIDTH = 34;

const heatLevel = (used: number, total: number): number =>
  used >= total ? HEAT_LEVELS - 1 : Math.ceil(((HEAT_LEVELS - 2) * used) / total);

/** The canvas is as large as the view and no larger, so a redraw costs the same for any number of nodes. */
export class HeatMap {
  onHover: (node: number | undefined, pointer: PointerEvent) => void = () => {};
  readonly #view = byId('map');
  readonly #extent = byId('extent');
  readonly #canvas = byId<HTMLCanvasElement>('canvas');
  readonly #pen = this.#canvas.getContext('2d')!;
  #heat: Heat = { groups: [], used: [], total: [], cordoned: [], isFound: () => true };
  #layout: Layout = layOut([], 0, 0);
  #hovered: number | undefined;

  constructor() {
    new ResizeObserver(() => this.show(this.#heat)).observe(this.#view);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.#draw());
    this.#view.addEventListener('scroll', () => this.#draw());
    for (const type of ['pointermove', 'pointerdown', 'pointerleave'] as const)
      this.#canvas.addEventListener(type, (pointer) => this.#point(pointer));
  }

  show(heat: Heat): void {
    this.#heat = heat;
    this.#layout = layOut(heat.groups, this.#view.clientWidth, this.#view.clientHeight);
    this.#extent.style.height = `${this.#layout.height}px`;
    this.#draw();
  }

  scrollToFound(): void {
    const { isFound } = this.#heat;
    const block = this.#layout.blocks.find(({ nodes }) => nodes.some(isFound));
    if (!block) return;
    const row = Math.floor(block.nodes.findIndex(isFound) / block.columns);
    this.#view.scrollTop = block.top + row * this.#layout.pitch - this.#view.clientHeight / 3;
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
    const [text, muted, line, warning] = [colour('text'), colour('muted'), colour('line'), colour('warning')];
    this.#pen.font = `11px ${style.fontFamily}`;
    for (const block of blocks) {
      const firstRow = Math.max(0, Math.floor((scrollTop - block.top) / pitch));
      const endRow = Math.min(block.rows, Math.ceil((scrollTop + height - block.top) / pitch));
      if (firstRow >= block.rows || block.top - TITLE_HEIGHT > scrollTop + height) continue;
      this.#drawTitle(block, text, muted);
      const end = Math.min(block.nodes.length, endRow * block.columns);
      for (let index = firstRow * block.columns; index < end; index++)
        this.#drawNode(block, index, levels, { text, line, warning });
    }
  }

  #drawTitle({ title, nodes, left, top, columns }: Block, text: string, muted: string): void {
    const pen = this.#pen;
    const width = columns * this.#layout.pitch - 2;
    const sum = (column: readonly number[]): number => nodes.reduce((total, node) => total + column[node]!, 0);
    // Labels tend to differ at the end, so that is the part to keep.
    let kept = title.slice(-64);
    const shown = (): string => (kept === title ? title : `…${kept}`);
    while (kept && pen.measureText(shown()).width > width - PERCENT_WIDTH) kept = kept.slice(1);
    Object.assign(pen, { globalAlpha: 1, fillStyle: text, textAlign: 'left' });
    pen.fillText(shown(), left, top - 6);
    Object.assign(pen, { fillStyle: muted, textAlign: 'right' });
    pen.fillText(formatPercent(sum(this.#heat.used), sum(this.#heat.total)), left + width, top - 6);
  }

  #drawNode(block: Block, index: number, levels: string[], ink: Record<'text' | 'line' | 'warning', string>): void {
    const pen = this.#pen;
    const { pitch } = this.#layout;
    const { used, total, cordoned, isFound } = this.#heat;
    const node = block.nodes[index]!;
    const side = pitch - (pitch < 11 ? 1 : 2);
    const x = block.left + (index % block.columns) * pitch;
    const y = block.top + Math.floor(index / block.columns) * pitch;
    pen.globalAlpha = isFound(node) ? 1 : 0.15;
    if (total[node]) {
      pen.fillStyle = levels[heatLevel(used[node]!, total[node])]!;
      pen.fillRect(x, y, side, side);
    }
    if (!total[node] || node === this.#hovered) {
      pen.strokeStyle = node === this.#hovered ? ink.text : ink.line;
      pen.strokeRect(x + 0.5, y + 0.5, side - 1, side - 1);
    }
    if (!cordoned[node]) return;
    pen.fillStyle = ink.warning;
    pen.beginPath();
    pen.arc(x + side / 2, y + side / 2, Math.max(2, side / 5), 0, 2 * Math.PI);
    pen.fill();
  }
}
