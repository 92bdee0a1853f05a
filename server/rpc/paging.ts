import { invalid } from "../base/refusal.ts";
import type { Position } from "../delivery/inspect.ts";
import { toCount } from "./scalars.ts";

export interface PageRequest {
  readonly pageSize: number;
  readonly pageToken: string;
}

/** No name or id holds a control character, so only the first part of a position may. */
const separator = "\n";

function toPageSize({ pageSize }: PageRequest): number {
  return toCount("page_size", pageSize, "batchItems", 100);
}

/** A token is the sort key of a page's last entry. It carries no access. */
export function toPageToken(first: string, second = ""): string {
  return Buffer.from(first + separator + second).toString("base64url");
}

export function fromPageToken(token: string): [first: string, second: string] {
  if (token === "") return ["", ""];
  const text = Buffer.from(token, "base64url").toString();
  const at = text.lastIndexOf(separator);
  const position: [string, string] = [text.slice(0, at), text.slice(at + 1)];
  if (toPageToken(...position) !== token) throw invalid("page_token is not one that this call gave");
  return position;
}

/** Fetches one entry more than the page holds, to learn whether another page follows. */
export async function pageOf<Entry>(
  request: PageRequest,
  fetch: (after: [string, string], limit: number) => Promise<Entry[]>,
  positionOf: (entry: Entry) => [string, string?],
): Promise<{ entries: Entry[]; nextPageToken: string }> {
  const size = toPageSize(request);
  const fetched = await fetch(fromPageToken(request.pageToken), size + 1);
  const last = fetched.length > size ? fetched[size - 1] : undefined;
  return { entries: fetched.slice(0, size), nextPageToken: last ? toPageToken(...positionOf(last)) : "" };
}

export function pageByName<Entry extends { name: string }>(
  request: PageRequest,
  fetch: (after: string, limit: number) => Promise<Entry[]>,
): Promise<{ entries: Entry[]; nextPageToken: string }> {
  return pageOf(
    request,
    ([after], limit) => fetch(after, limit),
    ({ name }) => [name],
  );
}

/** The part of a list in memory that follows a name. */
export function namedAfter<Entry extends { name: string }>(
  entries: readonly Entry[],
  after: string,
  limit: number,
): Entry[] {
  return entries
    .filter(({ name }) => name > after)
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .slice(0, limit);
}

export function toMessagePage(request: PageRequest): { pageSize: number; after: Position | undefined } {
  const [segmentId, index] = fromPageToken(request.pageToken);
  return { pageSize: toPageSize(request), after: segmentId ? { segmentId, index: Number(index) } : undefined };
}

export function toMessagePageToken(next: Position | undefined): string {
  return next ? toPageToken(next.segmentId, String(next.index)) : "";
}
