import { base64Encode } from "@bufbuild/protobuf/wire";
import { EndpointService, type EnrollResponse } from "./gen/messagebox/v1/endpoint_service_pb.ts";
import type { Link } from "./link.ts";
import { type ConnectOptions, Rpc } from "./rpc.ts";

export interface EnrollOptions extends ConnectOptions {
  /** From `newKey()`. Save it before you enrol, so that a lost reply or a crash cannot lose the identity. */
  key: string;
  code: string;
  /** The device's own stable name, such as its serial number. */
  name: string;
}

export function newKey(): string {
  return `mbx_${base64Encode(crypto.getRandomValues(new Uint8Array(32)), "url")}`;
}

export async function enrollOver(options: EnrollOptions, openLink: (url: URL) => Link): Promise<EnrollResponse> {
  const { code, name, key, appVersion } = options;
  const rpc = new Rpc(options, openLink);
  try {
    return await rpc.retry(() => rpc.call(EndpointService.method.enroll, { code, name, key, appVersion }));
  } finally {
    rpc.close();
  }
}
