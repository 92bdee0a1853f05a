import { Box, Skeleton, Stack } from "@mantine/core";
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { hasReason } from "../data/reasons.ts";
import { ErrorAlert } from "./error-alert.tsx";

interface LoadedProps<Data> {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}

/** A read's loading and error states. Through an outage it keeps showing the last result, and says so. */
export function Loaded<Data>({ query, children }: LoadedProps<Data>): ReactNode {
  const { error, refetch } = query;
  const data = hasReason(error, "NOT_FOUND", "PERMISSION_DENIED") ? undefined : query.data;
  if (data === undefined && !error) {
    return (
      <Stack gap="xs" role="progressbar" aria-label="Loading">
        <Skeleton h={36} />
        <Skeleton h={36} opacity={0.7} />
        <Skeleton h={36} opacity={0.4} />
      </Stack>
    );
  }
  return (
    <Box display="contents" aria-busy={query.isPlaceholderData}>
      {error && <ErrorAlert error={error} note={data && "This may be out of date."} onRetry={() => void refetch()} />}
      {data !== undefined && children(data)}
    </Box>
  );
}
