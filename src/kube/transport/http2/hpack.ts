// The part of HPACK (RFC 7541) that is left when both sides' dynamic tables have size zero.
import type { Bytes } from '../bytes.js';
import type { Head } from '../exchange.js';

/** Tells the server's decoder that our table has size zero. */
export const EMPTY_TABLE = '\x20';

// Positions in the static table.
const STATUS_FIRST = 8;
const STATUSES = [200, 204, 206, 304, 400, 404, 500];
const CONTENT_TYPE = 31;
const RETRY_AFTER = 53;
const STATIC_ENTRIES = 61;
const INDEXES = new Map([
  [':status', STATUS_FIRST],
  ['content-type', CONTENT_TYPE],
  ['retry-after', RETRY_AFTER],
]);

/** The Huffman code is canonical, so the characters with 5, 6, 7 and 8 bits, in order, define their codes. */
const BY_CODE_LENGTH = ['012aceiost', ' %-./3456789=A_bdfghlmnpru', ':BCDEFGHIJKLMNOPQRSTUVWYjkqvwxyz', '&*,;XZ'];
/** The character that each possible next byte begins with. The headers that we read use no longer code. */
const BY_NEXT_BYTE = BY_CODE_LENGTH.flatMap((characters, index) =>
  [...characters].flatMap((character) => Array.from({ length: 8 >> index }, () => ({ character, bits: 5 + index }))),
);

function literal(text: Bytes): Bytes {
  if (text.length < 0x7f) return String.fromCharCode(text.length) + text;
  let head = '\x7f';
  let rest = text.length - 0x7f;
  for (; rest >= 0x80; rest >>>= 7) head += String.fromCharCode((rest & 0x7f) | 0x80);
  return head + String.fromCharCode(rest) + text;
}

/** A header that is never indexed. */
export function encodeHeader(name: string, value: Bytes): Bytes {
  return `\x10${literal(name)}${literal(value)}`;
}

class Cursor {
  at = 0;

  constructor(private readonly block: Buffer) {}

  integer(prefixMask: number): number {
    let value = this.block.readUInt8(this.at++) & prefixMask;
    for (let scale = 1, more = value === prefixMask; more; scale *= 128) {
      const byte = this.block.readUInt8(this.at++);
      value += (byte & 0x7f) * scale;
      more = byte >= 0x80;
    }
    return value;
  }

  /** Steps over a string, and decodes it only if `wanted`. */
  string(wanted: boolean): string {
    const { block } = this;
    const huffman = block.readUInt8(this.at) >= 0x80;
    const length = this.integer(0x7f);
    const start = this.at;
    const end = (this.at += length);
    if (!(end <= block.length)) throw new Error('a header overruns its block');
    if (!wanted) return '';
    if (!huffman) return block.toString('latin1', start, end);

    let text = '';
    for (let bit = start * 8; ;) {
      const pair = ((block[bit >> 3] ?? 0) << 8) | (block[(bit >> 3) + 1] ?? 0);
      const code = BY_NEXT_BYTE[(pair >> (8 - (bit & 7))) & 0xff];
      if (!code || (bit += code.bits) > end * 8) return text;
      text += code.character;
    }
  }
}

/** Reads the three headers that matter and skips the rest. The status of trailers is 0. Throws on damage. */
export function decodeHead(block: Buffer): Head {
  const cursor = new Cursor(block);
  let status = 0;
  let contentType: string | undefined;
  let retryAfter: string | undefined;
  while (cursor.at < block.length) {
    const first = block[cursor.at]!;
    if (first >> 5 === 1) {
      // A change in the size of the table.
      cursor.integer(0x1f);
      continue;
    }
    let index = cursor.integer(first >= 0x80 ? 0x7f : first >= 0x40 ? 0x3f : 0x0f);
    if (index > STATIC_ENTRIES) throw new Error('the server used a header table that it was told not to');
    if (first >= 0x80) {
      status = STATUSES[index - STATUS_FIRST] ?? status;
      continue;
    }
    if (index === 0) index = INDEXES.get(cursor.string(true)) ?? 0;
    if (index >= STATUS_FIRST && index < STATUS_FIRST + STATUSES.length) status = Number(cursor.string(true));
    else if (index === CONTENT_TYPE) contentType = cursor.string(true);
    else if (index === RETRY_AFTER) retryAfter = cursor.string(true);
    else cursor.string(false);
  }
  return { status, contentType, retryAfter };
}
