/** Decodes UTF-8, or the UTF-16 that PowerShell writes, and drops the byte-order mark. */
export function decodeText(bytes: Uint8Array): string {
  const encoding = bytes[0] === 0xff ? 'utf-16le' : bytes[0] === 0xfe ? 'utf-16be' : 'utf-8';
  return new TextDecoder(encoding).decode(bytes);
}
