import { decodeBuffer, DecodeStream } from 'encoding-sniffer';

/** Decodes UTF-8, or whatever a byte-order mark names, such as the UTF-16 that PowerShell writes. */
export const decodeText = (bytes: Uint8Array): string =>
  decodeBuffer(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), { userEncoding: 'utf-8' });

/** The same, for a stream. It gives strings. */
export const textDecoder = (): DecodeStream => new DecodeStream({ userEncoding: 'utf-8' });
