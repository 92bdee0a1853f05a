import type { JsonObject } from "@bufbuild/protobuf";
import pMap from "p-map";
import { AdminService, type Messagebox, type MessageboxError } from "../../../sdk/node.ts";
import { entriesIn, invoke, listEntries } from "../admin/invoke.ts";
import { callsAtOnce, type LiveAccount } from "./live-account.ts";
import type { Wanted } from "./read-file.ts";
import { endpointsNamedIn } from "./references.ts";

const { getEndpoint, listEndpoints } = AdminService.method;

/** About as many are listed in the time that it takes to ask for one. */
const listedPerCall = 20;

/** Reads the endpoints that the file names, and one of each site that it leaves out, however large the fleet is. */
export async function readEndpointsFor(box: Messagebox, { contents }: LiveAccount, wanted: Wanted): Promise<void> {
  const names = new Set([
    ...wanted.contents.endpoints.keys(),
    ...endpointsNamedIn(wanted.contents).map(({ name }) => name),
  ]);
  const keep = (endpoint: JsonObject): unknown => contents.endpoints.set(String(endpoint.name), endpoint);

  let mayList = names.size * listedPerCall;
  if (mayList > 0) {
    for await (const endpoint of listEntries(box, listEndpoints)) {
      keep(endpoint);
      if (--mayList === 0) break;
    }
    const hasListedAll = mayList > 0;
    if (hasListedAll) return;
  }

  async function readNamed(name: string): Promise<void> {
    if (contents.endpoints.has(name)) return;
    await invoke(box, getEndpoint, { name }).then(
      ({ endpoint }) => keep(endpoint as JsonObject),
      (error: MessageboxError) => error.reason === "NOT_FOUND" || Promise.reject(error),
    );
  }
  async function readOneOf(site: string): Promise<void> {
    if (wanted.contents.sites.has(site)) return;
    entriesIn(listEndpoints, await invoke(box, listEndpoints, { site, pageSize: 1 })).forEach(keep);
  }
  await pMap(names, readNamed, { concurrency: callsAtOnce });
  if (wanted.sectionPaths.has("sites")) await pMap(contents.sites.keys(), readOneOf, { concurrency: callsAtOnce });
}
