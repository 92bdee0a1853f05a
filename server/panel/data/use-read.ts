import type { Messagebox } from "@messagebox/sdk";
import { type UseQueryOptions, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { useSession } from "../session/session.ts";

export interface CallOptions {
  readonly signal: AbortSignal;
}

/** Keeps the result of `read` fresh. `key` names the read, with everything that it depends on. */
export function useRead<Data>(
  key: readonly unknown[],
  read: (box: Messagebox, options: CallOptions) => Promise<Data>,
  options?: Omit<UseQueryOptions<Data>, "queryKey" | "queryFn">,
): UseQueryResult<Data> {
  const { box } = useSession();
  return useQuery({ ...options, queryKey: key, queryFn: ({ signal }) => read(box, { signal }) });
}
