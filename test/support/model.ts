/**
 * The rules once more, written as plainly as possible from the documentation: one object per message,
 * no segments, no database. Each method returns what the service should answer.
 */
export class Model {
  messages = [];
  #leases = 0;

  constructor(settings, now) {
    this.settings = settings;
    this.now = now;
  }

  post({ delay, lifetime }) {
    const place = this.now + delay;
    const expiresAt = place + Math.min(lifetime, this.settings.lifetime);
    const state = delay > 0 ? "DELAYED" : "READY";
    this.messages.push({
      state,
      place,
      readyAt: place,
      expiresAt,
      deliveries: 0,
      failures: 0,
      hasBody: true,
      lease: undefined,
    });
  }

  advance(ms) {
    this.now += ms;
    for (const message of this.messages) {
      const { lease } = message;
      if (message.state === "LEASED" && lease.endsAt <= this.now) {
        this.#requeue(message, 0);
        lease.lapsed = true;
      }
      if (message.state === "DELAYED" && message.readyAt <= this.now) message.state = "READY";
      const canExpire =
        ["DELAYED", "READY"].includes(message.state) || (message.state === "LEASED" && lease.endsAt === Infinity);
      if (canExpire && message.expiresAt <= this.now) message.state = "EXPIRED";
    }
  }

  /** Returns the receipts, as the message's number and its lease. */
  poll(count, duration, owner) {
    const ready = [...this.messages.entries()].filter(([, { state }]) => state === "READY");
    return ready
      .sort(([, a], [, b]) => a.place - b.place)
      .slice(0, count)
      .map(([number, message]) => ({ number, lease: this.#lease(message, duration, owner) }));
  }

  ack({ number, lease }) {
    const message = this.messages[number];
    if (message.lease !== lease) return "TAKEN_OVER";
    if (message.state === "DELETED") return "WRONG_STATE";
    if (message.state !== "ACKED") {
      Object.assign(message, { state: "ACKED", hasBody: message.hasBody && this.settings.keepAcked });
    }
    return "ok";
  }

  release({ number, lease }, { error, reject, delay }) {
    const message = this.messages[number];
    if (message.lease !== lease) return "TAKEN_OVER";
    if (hasEnded(message)) return wrongState(message);
    if (!isUnsettled(message)) return "ok";
    lease.lapsed = false;
    if (error || reject) message.failures += 1;
    if (reject || (error && message.failures >= this.settings.maxFailures)) message.state = "DEAD";
    else this.#requeue(message, delay ?? (error ? 1000 * 2 ** (message.failures - 1) : 0));
    return "ok";
  }

  extend({ number, lease }, duration) {
    const message = this.messages[number];
    if (message.lease !== lease) return "TAKEN_OVER";
    if (!isUnsettled(message)) return wrongState(message);
    message.state = "LEASED";
    Object.assign(lease, { endsAt: this.now + duration, lapsed: false });
    return "ok";
  }

  assign(number, owner) {
    const message = this.messages[number];
    if (message.state === "LEASED") return message.lease.owner === owner ? "ok" : "HELD_BY_OTHER";
    if (message.state !== "READY") return wrongState(message);
    this.#lease(message, Infinity, owner);
    return "ok";
  }

  releaseById(number, owner) {
    const message = this.messages[number];
    if (message.state !== "LEASED") return hasEnded(message) ? wrongState(message) : "ok";
    if (message.lease.owner !== owner) return "HELD_BY_OTHER";
    this.#requeue(message, 0);
    return "ok";
  }

  delete(number, owner) {
    const message = this.messages[number];
    if (message.state === "LEASED" && message.lease.owner !== owner) return "HELD_BY_OTHER";
    Object.assign(message, { state: hasEnded(message) ? message.state : "DELETED", hasBody: false });
    return "ok";
  }

  cancel(number) {
    const message = this.messages[number];
    if (message.lease) return "TOO_LATE";
    Object.assign(message, { state: "DELETED", hasBody: false });
    return "ok";
  }

  redrive(states) {
    const chosen = this.messages.filter(({ state, hasBody }) => states.includes(state) && hasBody);
    for (const message of chosen) {
      const expiresAt = this.now + this.settings.lifetime;
      Object.assign(message, { state: "READY", expiresAt, deliveries: 0, failures: 0, lease: message.lease && {} });
    }
    return chosen.length;
  }

  #lease(message, duration, owner) {
    message.state = "LEASED";
    message.deliveries += 1;
    message.lease = { id: ++this.#leases, endsAt: this.now + duration, owner, lapsed: false };
    return message.lease;
  }

  #requeue(message, delay) {
    message.readyAt = this.now + delay;
    if (message.deliveries >= this.settings.maxDeliveries) message.state = "DEAD";
    else message.state = delay > 0 ? "DELAYED" : "READY";
  }
}

function hasEnded({ state }) {
  return ["ACKED", "EXPIRED", "DELETED"].includes(state);
}

function isUnsettled({ state, lease }) {
  return state === "LEASED" || (state === "READY" && lease.lapsed);
}

function wrongState({ state }) {
  return state === "EXPIRED" ? "EXPIRED" : "WRONG_STATE";
}
