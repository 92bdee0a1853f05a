import { Command } from "commander";
import { openDatabase } from "../store/open-database.ts";
import { shardCollections } from "../store/sharding.ts";
import { requireMongodbUri } from "./server-flags.ts";

export function shardCommand(): Command {
  return new Command("shard")
    .description("spread the messages over the shards of the cluster in MESSAGEBOX_MONGODB_URI")
    .action(async () => {
      const database = await openDatabase(requireMongodbUri());
      const names = await shardCollections(database).finally(() => database.client.close());
      console.log(`Sharded by mailbox: ${names.join(", ")}.`);
    });
}
