import { base64Encode } from "@bufbuild/protobuf/wire";

/** Not `crypto.randomUUID`, which pages served over plain HTTP lack. */
export function randomId(): string {
  return base64Encode(crypto.getRandomValues(new Uint8Array(16)), "url");
}
