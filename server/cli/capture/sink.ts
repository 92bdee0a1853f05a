import type { Destination, Messagebox, MessageboxError } from "../../../sdk/node.ts";
import { limits } from "../../mailbox/limits.ts";
import type { ChangeMessage } from "./change-message.ts";

// Within what the SDK sends as one call, since only in one call does a failure hold back what follows it.
const maxPageMessages = 250;
const maxPageSize = limits.messageBytes / 2;

/** Posts changes in order, a page at a time. */
export class Sink {
  readonly #box: Messagebox;
  readonly #destination: Destination;

  constructor(box: Messagebox, destination: Destination) {
    this.#box = box;
    this.#destination = destination;
  }

  /** Resolves once every one has reached a mailbox. */
  async post(messages: readonly ChangeMessage[]): Promise<void> {
    let page: ChangeMessage[] = [];
    let size = 0;
    for (const message of messages) {
      if (page.length === maxPageMessages || size + message.body.length > maxPageSize) {
        await this.#postPage(page);
        [page, size] = [[], 0];
      }
      page.push(message);
      size += message.body.length;
    }
    await this.#postPage(page);
  }

  async #postPage(page: readonly ChangeMessage[]): Promise<void> {
    const results = await Promise.allSettled(
      page.map(({ body, options }) => this.#box.post(this.#destination, body, options)),
    );
    results.forEach((result, position) => {
      const error: MessageboxError | undefined = result.status === "rejected" ? result.reason : undefined;
      // A document that is read again may have changed since, and that change has a message of its own.
      if (!error || error.reason === "KEY_REUSED") return;
      if (error.retryable) throw error;
      throw new Error(
        `The change of ${JSON.stringify(page[position]?.options.ref)} reached nobody: ${error.message}. ` +
          "Capture has stopped before it, and goes on from there when it is run again.",
        { cause: error },
      );
    });
  }
}
