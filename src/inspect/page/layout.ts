// Where each node's square goes. All lengths are CSS pixels.

export interface Group {
  readonly title: string;
  /** Indexes into the node columns. */
  readonly nodes: readonly number[];
}

export interface Block extends Group {
  readonly left: number;
  /** Of the first row of squares. The title is above it. */
  readonly top: number;
  readonly columns: number;
  readonly rows: number;
}

export interface Layout {
  readonly blocks: readonly Block[];
  /** From one square to the next. */
  readonly pitch: number;
  readonly height: number;
}

export const TITLE_HEIGHT = 20;
const BLOCK_GAP = 16;
/** A block leaves room for its title and a percentage, within these bounds. */
const BLOCK_WIDTH = { least: 104, most: 300, perCharacter: 6.5, percentage: 40 };
const PITCHES = [44, 36, 30, 26, 24, 22, 20, 18, 15, 13, 11, 9, 8, 7];

/** The largest squares that fit in the height. If none do, the map scrolls. */
export function layOut(groups: readonly Group[], width: number, height: number): Layout {
  let layout: Layout | undefined;
  for (const pitch of PITCHES) {
    const smaller = flow(groups, width, pitch);
    if (smaller.height <= height) return smaller;
    // With many small groups the titles take the room, and smaller squares gain little.
    if (!layout || pitch >= 13 || smaller.height < 0.9 * layout.height) layout = smaller;
  }
  return layout!;
}

/** Blocks of one width, so that equal groups look equal. A far larger group takes several widths. */
function flow(groups: readonly Group[], width: number, pitch: number): Layout {
  const sizes = groups.map(({ nodes }) => nodes.length).sort((a, b) => a - b);
  const { least, most: widest, perCharacter, percentage } = BLOCK_WIDTH;
  const longest = groups.reduce((length, { title }) => Math.max(length, title.length), 0);
  const narrowest = Math.min(widest, Math.max(least, longest * perCharacter + percentage));
  const usual = sizes[sizes.length >> 1] ?? 1;
  // Racks tend to hold a power of two.
  const wanted = pitch * 2 ** Math.ceil(Math.log2(Math.max(Math.sqrt(usual), narrowest / pitch)));
  const across = Math.max(1, Math.min(groups.length, Math.floor((width + BLOCK_GAP) / (wanted + BLOCK_GAP))));
  const stride = (width + BLOCK_GAP) / across;

  const blocks: Block[] = [];
  let [place, top, bottom] = [0, 0, 0];
  for (const group of groups) {
    const span = Math.max(1, Math.min(across, Math.floor(group.nodes.length / usual)));
    if (place + span > across) [place, top] = [0, bottom + BLOCK_GAP / 2];
    const most = Math.max(1, Math.floor((span * stride - BLOCK_GAP) / pitch));
    const rows = Math.ceil(group.nodes.length / most);
    const columns = Math.min(most, Math.max(Math.ceil(group.nodes.length / rows), Math.ceil(narrowest / pitch)));
    blocks.push({ ...group, left: Math.round(place * stride), top: top + TITLE_HEIGHT, columns, rows });
    bottom = Math.max(bottom, top + TITLE_HEIGHT + rows * pitch);
    place += span;
  }
  return { blocks, pitch, height: bottom };
}

export function nodeAt({ blocks, pitch }: Layout, x: number, y: number): number | undefined {
  for (const { left, top, columns, rows, nodes } of blocks) {
    const [column, row] = [Math.floor((x - left) / pitch), Math.floor((y - top) / pitch)];
    if (column >= 0 && column < columns && row >= 0 && row < rows) return nodes[row * columns + column];
  }
  return undefined;
}

/** The node that an arrow key leads to. The blocks follow one another, and the first key leads to the first node. */
export function nodeBeside(
  { blocks }: Layout,
  node: number | undefined,
  across: number,
  down: number,
): number | undefined {
  const order = blocks.flatMap(({ nodes }) => nodes);
  const block = blocks.find(({ nodes }) => nodes.includes(node!));
  if (!block) return order[0];
  const step = across + down * Math.min(block.columns, block.nodes.length);
  return order[Math.max(0, Math.min(order.length - 1, order.indexOf(node!) + step))];
}
