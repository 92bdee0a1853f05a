import { queryLimit } from "./database.ts";

/**
 * For an aggregation whose groups are sure to fit in memory. A debug build of MongoDB, which conda-forge's is,
 * otherwise spills them to disk on purpose.
 */
export const groupInMemory = { allowDiskUse: false, ...queryLimit } as const;
