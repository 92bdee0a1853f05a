import { MutationCache, QueryCache, QueryClient } from "@tanstack/react-query";
import { hasReason } from "./reasons.ts";

/** What is on screen is read again after every change. The SDK does the retrying. */
export function createQueryClient(onKeyRefused: (error: Error) => void): QueryClient {
  const onError = (error: Error): void => {
    if (hasReason(error, "UNAUTHENTICATED")) onKeyRefused(error);
  };
  const client: QueryClient = new QueryClient({
    queryCache: new QueryCache({ onError }),
    mutationCache: new MutationCache({ onError, onSettled: () => void client.invalidateQueries() }),
    defaultOptions: {
      queries: { refetchOnReconnect: true, retry: false, networkMode: "always" },
      mutations: { networkMode: "always", gcTime: 0 },
    },
  });
  return client;
}
