import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { Messagebox } from "@messagebox/sdk";
import type { CallOptions } from "./use-read.ts";

/** For filters by time, which this computer's clock must not decide. */
export async function serverNow(box: Messagebox, options: CallOptions): Promise<number> {
  const { time } = await box.admin.getSettings({}, options);
  return time ? timestampMs(time) : Date.now();
}
