/** Bytes in a string, one to a character. Small strings are much cheaper to join than small buffers. */
export type Bytes = string;

export function utf8(text: string): Bytes {
  return Buffer.byteLength(text) === text.length ? text : Buffer.from(text).toString('latin1');
}
