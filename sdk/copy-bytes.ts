const slabBytes = 64 * 1024;
let slab = new Uint8Array(0);
let used = 0;

/** Small copies share a slab, because a buffer each costs more in garbage collection than sending the message. */
export function copyBytes(view: ArrayBufferView): Uint8Array {
  const bytes = view instanceof Uint8Array ? view : new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
  if (bytes.length > slabBytes / 8) return new Uint8Array(bytes);
  if (used + bytes.length > slab.length) {
    slab = new Uint8Array(slabBytes);
    used = 0;
  }
  slab.set(bytes, used);
  used += bytes.length;
  return slab.subarray(used - bytes.length, used);
}
