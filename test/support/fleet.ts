import { randomId } from "../../server/base/random-id.ts";
import { hashKey } from "../../server/directory/keys.ts";
import { range } from "./box.ts";

/** Devices written straight into the database, where enrolling so many one by one is not what is tested. Returns their keys. */
export async function addFleet(database, count, site = "oslo", from = 0) {
  const { _id: account } = await database.accounts.findOne();
  const names = range(count).map((number) => `unit-${from + number}`);
  const keyOf = (name) => `key-of-${name}`;
  await database.identities.insertMany(
    names.map((name) => ({
      _id: randomId(),
      account,
      site,
      name,
      kind: "device",
      createdAt: 0,
      keyHash: hashKey(keyOf(name)),
    })),
  );
  return names.map(keyOf);
}
