import { durationMs, timestampMs } from "@bufbuild/protobuf/wkt";
import { duration } from "../duration.ts";
import { Echoes } from "../echoes.ts";
import { MessageboxError } from "../error.ts";
import type * as wire from "../gen/messagebox/v1/message_pb.ts";
import { MessageService } from "../gen/messagebox/v1/message_service_pb.ts";
import type { Demand, Frame } from "../intake.ts";
import { leaseNow } from "../lease-clock.ts";
import type { Answers } from "./answers.ts";
import { canStream } from "./fetch-link.ts";
import { isRefusal } from "./parking.ts";
import type { Parts } from "./parts.ts";
import { Transit } from "./transit.ts";

/** Some 40 seconds at 50 kbit/s. A larger message comes alone. */
const maxUnackedBytes = 256 * 1024;
const maxPollMessages = 1000;
/** After this a stream gets another chance, since the device may be on another network. */
const pollForMs = 15 * 60_000;

/** Gets one subscription's deliveries: by a stream where that works, and else by long polling. */
export class Receiver {
  readonly #parts: Parts;
  readonly #answers: Answers;
  readonly #demand: Demand;
  readonly #stopped: AbortSignal;
  readonly #arrival: Transit;

  constructor(parts: Parts, answers: Answers, demand: Demand, stopped: AbortSignal) {
    this.#parts = parts;
    this.#answers = answers;
    this.#demand = demand;
    this.#stopped = stopped;
    this.#arrival = new Transit(parts.connection.rpc, demand);
  }

  /** Until it is stopped, or the server refuses the subscription itself. A revoked key only makes it wait. */
  async *forEver(): AsyncGenerator<Frame> {
    const { connection } = this.#parts;
    const echoes = new Echoes();
    let isStreamInDoubt = false;
    let pollUntil = 0;
    for (let failures = 0; !this.#stopped.aborted; ) {
      const { woken } = connection;
      const until: number = canStream() ? (isStreamInDoubt ? performance.now() + pollForMs : pollUntil) : Infinity;
      const polls: boolean = performance.now() < until;
      let isChecked = false;
      let isAnswered = false;
      try {
        await connection.check();
        isChecked = true;
        for await (const frame of polls ? this.#polls(until, woken) : this.#stream()) {
          [failures, isAnswered] = [0, true];
          if (polls) pollUntil = until;
          yield frame;
        }
        [isStreamInDoubt, pollUntil] = [false, 0];
        continue;
      } catch (error) {
        if (this.#stopped.aborted) return;
        if (!(error instanceof MessageboxError)) throw error;
        if (isChecked && !echoes.explain(error, isAnswered && !polls) && isRefusal(error)) throw error;
        // If plain calls get through just before and after, it is streams that do not.
        isStreamInDoubt = isChecked && !isAnswered && !polls && error.reason === "UNAVAILABLE";
        if (woken.aborted) [isStreamInDoubt, pollUntil, failures] = [false, 0, 0];
      }
      await connection.pause(failures++, woken, this.#stopped);
    }
  }

  /** What is waiting now. `flush` sends the acks, behind which an ordered group's next messages wait. */
  async *once(flush: () => Promise<void>): AsyncGenerator<Frame> {
    await this.#parts.connection.check();
    const seen = new Set<string | undefined>();
    for (let resume = true; !this.#stopped.aborted; resume = false) {
      const frame = await this.#poll(0, this.#demand.maxUnacked, resume);
      // What a handler has given back is for the next round, and so is the rest of its turn.
      const deliveries = frame.deliveries.filter(({ message, turn }) => {
        const isNew = !seen.has(message?.id) && !seen.has(turn);
        seen.add(isNew ? message?.id : turn || message?.id);
        return isNew;
      });
      yield { ...frame, deliveries };
      if (frame.deliveries.length === 0 && !resume) return;
      await this.#demand.room(this.#demand.maxUnacked);
      await flush();
    }
  }

  async *#stream(): AsyncGenerator<Frame> {
    const { request, heartbeatMs: waitMs } = this.#demand;
    const askedAt = leaseNow();
    this.#demand.onResume();
    const frames = this.#parts.connection.rpc.stream(
      MessageService.method.subscribe,
      { ...request, maxUnackedBytes },
      this.#stopped,
      { waitMs, arrival: this.#arrival },
    );
    for await (const frame of frames) yield this.#toFrame(frame, askedAt);
    throw new MessageboxError("UNAVAILABLE", "the stream has ended", true);
  }

  async *#polls(until: number, woken: AbortSignal): AsyncGenerator<Frame> {
    const { maxUnacked, heartbeatMs } = this.#demand;
    // Room for all, or the leases that are in hand could crowd out those whose reply was lost.
    yield await this.#poll(0, maxUnacked, true);
    while (until === Infinity || (performance.now() < until && !woken.aborted)) {
      yield await this.#poll(heartbeatMs, await this.#demand.room(1), false);
    }
  }

  async #poll(waitMs: number, room: number, resume: boolean): Promise<Frame> {
    const { topics, feed, lease, owner, reader, clientAcksOnRead } = this.#demand.request;
    const maxMessages = Math.min(room, maxPollMessages);
    const askedAt = leaseNow();
    if (resume) this.#demand.onResume();
    const reply = await this.#parts.connection.rpc.call(
      MessageService.method.poll,
      { topics, feed, lease, owner, reader, clientAcksOnRead, resume, maxMessages, wait: duration(waitMs) },
      { signal: this.#stopped, waitMs, arrival: this.#arrival },
    );
    return this.#toFrame(reply, askedAt);
  }

  #toFrame({ deliveries, expiredWhileAway }: Frame, askedAt: number): Frame {
    for (const { lease } of deliveries) if (lease) this.#arrival.noteLease(durationMs(lease));
    // A frame can lie in a stalled proxy or a sleeping device for any time, so its arrival proves nothing.
    const sentAfter = ({ message }: wire.Delivery): number =>
      Math.max(askedAt, message?.postTime ? this.#parts.clock.toLeaseTime(timestampMs(message.postTime)) : askedAt);
    const unanswered = deliveries.filter(({ message, receipt }) => !this.#answers.has(message?.id ?? "", receipt));
    return { deliveries: unanswered, expiredWhileAway, sentAfter };
  }
}
