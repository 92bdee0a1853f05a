/** A flag byte and the length. */
const headBytes = 5;
/** Above any reply, and far below what the first bytes of a web page spell. */
const maxBytes = 16 * 1024 * 1024;

export interface Envelope {
  readonly flags: number;
  readonly data: Uint8Array;
}

/** Cuts a gRPC-web body into its envelopes. Connect's own reader needs `ReadableStream`. */
export class EnvelopeReader {
  readonly #head = new Uint8Array(headBytes);
  #filling: Uint8Array = this.#head;
  #filled = 0;

  /** Whether an envelope has begun and not ended. */
  get isPartial(): boolean {
    return this.#filled > 0 || this.#filling !== this.#head;
  }

  push(chunk: Uint8Array): Envelope[] {
    const envelopes: Envelope[] = [];
    for (let at = 0; ; this.#filled = 0) {
      const part = chunk.subarray(at, at + this.#filling.length - this.#filled);
      this.#filling.set(part, this.#filled);
      this.#filled += part.length;
      at += part.length;
      if (this.#filled < this.#filling.length) return envelopes;
      const head = new DataView(this.#head.buffer);
      if (this.#filling === this.#head) {
        if (head.getUint32(1) > maxBytes) throw new Error("the reply is not gRPC-web");
        this.#filling = new Uint8Array(head.getUint32(1));
      } else {
        envelopes.push({ flags: head.getUint8(0), data: this.#filling });
        this.#filling = this.#head;
      }
    }
  }
}
