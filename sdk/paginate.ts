/** Yields every page of a list call: `for await (const { topics } of paginate(box.admin.listTopics, {}))`. */
export async function* paginate<Request extends object, Page extends { nextPageToken: string }>(
  list: (request: Request) => Promise<Page>,
  request: Request,
): AsyncGenerator<Page> {
  let pageToken = "";
  do {
    const page = await list({ ...request, pageToken });
    yield page;
    pageToken = page.nextPageToken;
  } while (pageToken);
}
