import type { Messagebox } from "@messagebox/sdk";
import { hashKey, keepPreviousData, type UseQueryResult } from "@tanstack/react-query";
import { useState } from "react";
import type { PageRequest } from "./read-all.ts";
import { type CallOptions, useRead } from "./use-read.ts";

const pageSize = 25;

export interface Paging {
  /** From 1. */
  readonly page: number;
  /** If it is known. */
  readonly pageCount?: number;
  readonly previous: (() => void) | undefined;
  readonly next: (() => void) | undefined;
}

/** Reads one page at a time of a list that may be too long to hold. A new `key` starts at the first page. */
export function usePages<Page extends { nextPageToken: string }>(
  key: readonly unknown[],
  read: (box: Messagebox, page: PageRequest, options: CallOptions) => Promise<Page>,
): { query: UseQueryResult<Page>; paging: Paging } {
  const [tokens, setTokens] = useResetting<string[]>(hashKey(key), []);
  const pageToken = tokens.at(-1) ?? "";
  const query = useRead<Page>([...key, pageToken], (box, options) => read(box, { pageSize, pageToken }, options), {
    placeholderData: keepPreviousData,
  });
  const nextToken = query.isPlaceholderData ? undefined : query.data?.nextPageToken;
  return {
    query,
    paging: {
      page: tokens.length + 1,
      previous: tokens.length > 0 ? () => setTokens(tokens.slice(0, -1)) : undefined,
      next: nextToken ? () => setTokens([...tokens, nextToken]) : undefined,
    },
  };
}

/** Cuts a list that is already in memory into pages. */
export function useSlices<Row>(key: readonly unknown[], all: readonly Row[]): { rows: Row[]; paging: Paging } {
  const [wanted, setPage] = useResetting(hashKey(key), 1);
  const pageCount = Math.max(1, Math.ceil(all.length / pageSize));
  const page = Math.min(wanted, pageCount);
  return {
    rows: all.slice((page - 1) * pageSize, page * pageSize),
    paging: {
      page,
      pageCount,
      previous: page > 1 ? () => setPage(page - 1) : undefined,
      next: page < pageCount ? () => setPage(page + 1) : undefined,
    },
  };
}

function useResetting<Value>(key: string, initial: Value): [Value, (value: Value) => void] {
  const [state, setState] = useState({ key, value: initial });
  if (state.key !== key) setState({ key, value: initial });
  return [state.key === key ? state.value : initial, (value) => setState({ key, value })];
}
