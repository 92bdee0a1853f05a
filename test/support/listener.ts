import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";

/**
 * An HTTP receiver on loopback. `answer` gets each request and returns `{ status, headers, body }`, any of
 * which may be left out.
 */
export async function startListener(answer = () => ({})) {
  const listener = {
    answer,
    requests: [],
    /** The messages of the JSON requests that it answered with 2xx. */
    accepted: [],
    inFlight: 0,
    mostInFlight: 0,
    texts: () => listener.accepted.map(({ text }) => text),
    hasRequests: (count) => expect.poll(() => listener.requests.length).toBe(count),
    hasAccepted: (count) => expect.poll(() => listener.accepted.length).toBe(count),
  };
  const server = createServer(async (incoming, response) => {
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return;
    const { headers, url } = incoming;
    const isJson = headers["content-type"] === "application/json" && !headers["messagebox-id"];
    const request = { headers, url, body, messages: isJson ? JSON.parse(body).messages : [] };
    listener.requests.push(request);
    listener.mostInFlight = Math.max(listener.mostInFlight, ++listener.inFlight);
    const reply = (await listener.answer(request)) ?? {};
    listener.inFlight -= 1;
    const { status = 200, body: replyBody = "" } = reply;
    if (status < 300) listener.accepted.push(...request.messages);
    response
      .writeHead(status, reply.headers)
      .end(typeof replyBody === "string" ? replyBody : JSON.stringify(replyBody));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return Object.assign(listener, { url: `http://127.0.0.1:${server.address().port}/hook` });
}

export async function statusOf(box, name) {
  return (await box.admin.call("GetListener", { name })).listener.status;
}
