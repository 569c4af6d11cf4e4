const encoder = new TextEncoder();
const ELLIPSIS = '...';
const CONDITION_BYTES_MAX = 8192;

/** Shortens text to a number of UTF-8 bytes, which is how the API server measures it. */
export function clip(text: string, bytesMax = CONDITION_BYTES_MAX): string {
  if (text.length * 3 <= bytesMax || Buffer.byteLength(text) <= bytesMax) return text;
  const { read } = encoder.encodeInto(text, new Uint8Array(bytesMax - ELLIPSIS.length));
  return text.slice(0, read) + ELLIPSIS;
}

/** Kubernetes' `Time`, in whole seconds. */
export const timestamp = (ms: number): string => `${new Date(ms).toISOString().slice(0, -5)}Z`;

/** Kubernetes' `MicroTime`, which must have exactly six fractional digits. */
export const microTimestamp = (ms: number): string => `${new Date(ms).toISOString().slice(0, -1)}000Z`;
