import type { Messagebox } from "@messagebox/sdk";
import { type QueryKey, type UseQueryOptions, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { useSession } from "../session/session.ts";

export interface CallOptions {
  readonly signal: AbortSignal;
}

const refreshMs = 5000;
/** A slow read rests this many times as long as it took, so that an open tab never keeps the database busy. */
const restFactor = 10;
const lastTookMs = new WeakMap<QueryKey, number>();

/** Keeps the result of `read` fresh. `key` names the read, with everything that it depends on. */
export function useRead<Data>(
  key: readonly unknown[],
  read: (box: Messagebox, options: CallOptions) => Promise<Data>,
  options?: Omit<UseQueryOptions<Data>, "queryKey" | "queryFn">,
): UseQueryResult<Data> {
  const { box } = useSession();
  return useQuery({
    refetchInterval: ({ queryKey }) => Math.max(refreshMs, restFactor * (lastTookMs.get(queryKey) ?? 0)),
    ...options,
    queryKey: key,
    async queryFn({ queryKey, signal }) {
      const startedAt = performance.now();
      const data = await read(box, { signal });
      lastTookMs.set(queryKey, performance.now() - startedAt);
      return data;
    },
  });
}
