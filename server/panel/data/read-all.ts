import { paginate } from "@messagebox/sdk";

export interface PageRequest {
  pageSize: number;
  pageToken?: string;
}

/** For lists with a limit that a browser can hold. */
export async function readAll<Page extends { nextPageToken: string }, Row>(
  list: (page: PageRequest) => Promise<Page>,
  rowsOf: (page: Page) => Row[],
): Promise<Row[]> {
  const rows: Row[] = [];
  for await (const page of paginate(list, { pageSize: 1000 })) rows.push(...rowsOf(page));
  return rows;
}
