// The standard `Uint8Array.prototype.toBase64`, which Node has only from version 25. Without it, protobuf's JSON builds
// Base64 a character at a time, which for a large body takes ten times as long as the rest of its call.

interface Options {
  readonly alphabet?: "base64" | "base64url";
  readonly omitPadding?: boolean;
}

export function toBase64(this: Uint8Array, { alphabet = "base64", omitPadding = false }: Options = {}): string {
  const text = Buffer.from(this.buffer, this.byteOffset, this.byteLength).toString(alphabet);
  return omitPadding
    ? text.slice(0, Math.ceil((this.length * 4) / 3))
    : text.padEnd(Math.ceil(this.length / 3) * 4, "=");
}

if (!("toBase64" in Uint8Array.prototype)) {
  Object.defineProperty(Uint8Array.prototype, "toBase64", { value: toBase64, writable: true, configurable: true });
}
