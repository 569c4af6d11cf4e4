const VARINT = 0;
const FIXED_64 = 1;
const DELIMITED = 2;
const FIXED_32 = 5;

/** A protobuf cursor that throws rather than read past the end of the message that it is in. */
export class Reader {
  position = 0;
  /** The end of the current message. */
  end: number;
  private wireType = 0;

  constructor(private readonly bytes: Buffer) {
    this.end = bytes.length;
  }

  /** The number of the next field, or 0 at the end of the message. */
  field(): number {
    if (this.position === this.end) return 0;
    const tag = this.varint();
    if (tag < 8 || tag > 0x7fffffff) throw new Error('a field has an impossible number');
    this.wireType = tag & 7;
    return tag >> 3;
  }

  /** Exact within the safe integers, negative ones included. */
  integer(): number {
    this.expect(VARINT);
    const start = this.position;
    const value = this.varint();
    if (value < 2 ** 63) return value;
    let complement = 0;
    for (let at = start + 8; at >= start; at--) complement = complement * 128 + (~this.bytes[at]! & 0x7f);
    return -complement - 1;
  }

  /** A copy, so that keeping it does not keep the buffer. */
  string(): string {
    const end = this.delimited();
    const start = this.position;
    this.position = end;
    return start === end ? '' : this.bytes.toString('utf8', start, end);
  }

  /** Steps into a nested message, and returns what `leave` needs. */
  enter(): number {
    const outerEnd = this.end;
    this.end = this.delimited();
    return outerEnd;
  }

  leave(outerEnd: number): void {
    this.position = this.end;
    this.end = outerEnd;
  }

  skip(): void {
    if (this.wireType === VARINT) this.varint();
    else if (this.wireType === FIXED_64) this.position = this.ahead(8);
    else if (this.wireType === FIXED_32) this.position = this.ahead(4);
    else this.position = this.delimited();
  }

  /** Steps over four bytes that must equal `magic`. */
  prefix(magic: number): void {
    const start = this.position;
    this.position = this.ahead(4);
    if (this.bytes.readUInt32BE(start) !== magic) throw new Error('an object lacks its prefix');
  }

  private expect(wireType: number): void {
    if (this.wireType !== wireType) throw new Error('a field has the wrong type');
  }

  private delimited(): number {
    this.expect(DELIMITED);
    return this.ahead(this.varint());
  }

  private ahead(length: number): number {
    if (length > this.end - this.position) throw new Error('a field overruns its message');
    return this.position + length;
  }

  private varint(): number {
    let value = 0;
    for (let scale = 1; this.position < this.end && scale <= 2 ** 63; scale *= 128) {
      const byte = this.bytes[this.position++]!;
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw new Error('a number overruns its message');
  }
}
