import { join } from "node:path";
import { newKey } from "@messagebox/sdk";
import { inParallel } from "../measure.ts";
import { startMessagebox } from "../messagebox.ts";
import { withStops } from "../stops.ts";

export const fleetSize = 10_000;
export const publishedType = "news";
export const deviceName = (number) => `unit-${number}`;

/** By folder. Making a fleet is slow, so all workloads of a run share one. */
const fleets = new Map();

/** A freshly started server, whose database has a fleet of devices that subscribe to one type. */
export async function startFleet(_folder, onStop, { folder, scaled }) {
  const dataDir = join(folder, "fleet");
  if (!fleets.has(dataDir)) fleets.set(dataDir, await makeFleet(dataDir, scaled(fleetSize)));
  return { ...(await startMessagebox(dataDir, onStop)), deviceKeys: fleets.get(dataDir) };
}

function makeFleet(dataDir, count) {
  console.error(`  enrolling ${count} devices`);
  return withStops(async (onStop) => {
    const { admin, endpoint } = (await startMessagebox(dataDir, onStop)).admin;
    const { code } = await admin.createEnrollmentCode({ enrollmentCode: { site: "main", maxUses: count } });
    const keys = Array.from({ length: count }, newKey);
    await inParallel(count, 64, async (number) => {
      const name = deviceName(number);
      await endpoint.enroll({ code, name, key: keys[number] });
      await endpoint.setSubscriptions({ endpoint: name, subscriptions: [{ type: publishedType }] });
    });
    return keys;
  });
}
