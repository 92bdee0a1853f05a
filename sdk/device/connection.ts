import { timestampMs } from "@bufbuild/protobuf/wkt";
import { backOff } from "../backoff.ts";
import { hasReason, isPassing, MessageboxError } from "../error.ts";
import { leaseNow } from "../lease-clock.ts";
import { Rpc } from "../rpc.ts";
import { FetchLink } from "./fetch-link.ts";
import { AdminService } from "./gen/messagebox/v1/admin_service_pb.ts";
import { EndpointService } from "./gen/messagebox/v1/endpoint_service_pb.ts";
import type { Identity } from "./identity.ts";
import type { ServerClock } from "./server-clock.ts";

/** `revoked`: the server refuses the key, and nothing is tried until `wake()` or a new enrolment. */
export type LinkState = "connecting" | "online" | "offline" | "revoked";

export interface ConnectionOptions {
  readonly url: string;
  readonly appVersion: string | undefined;
  readonly name: string | undefined;
  readonly enrollmentCode: string | undefined;
  readonly heartbeatMs: number;
}

/** How long the calls that no queue stands behind keep trying: enrolment, releases and renewals. */
const retryForMs = 5000;

/** Whether the server can be reached, and who it says that the device is. */
export class Connection {
  readonly rpc: Rpc;
  readonly heartbeatMs: number;
  onChange: () => void = () => {};
  /** Told when only a `check` can tell how the link stands. */
  onDoubt: () => void = () => {};
  onEnrolled: () => void = () => {};
  state: LinkState = "connecting";
  /** Why it is offline or revoked. */
  error: MessageboxError | undefined;
  readonly #options: ConnectionOptions;
  readonly #identity: Identity;
  readonly #clock: ServerClock;
  readonly #link: FetchLink;
  #waking = new AbortController();
  #checking: { readonly done: Promise<void>; readonly woken: AbortSignal } | undefined;
  #isChecked = false;
  #isHalted = false;
  #heardAt = 0;

  constructor(options: ConnectionOptions, identity: Identity, clock: ServerClock) {
    const { url, appVersion, heartbeatMs } = options;
    this.#options = options;
    this.#identity = identity;
    this.#clock = clock;
    this.heartbeatMs = heartbeatMs;
    this.#link = new FetchLink(url, heartbeatMs);
    this.#link.onOutcome = (failure) => this.#note(failure);
    // Enroll, the only call that is made without a key, ignores it.
    this.rpc = new Rpc({ url, appVersion, key: identity.key ?? "none", retryFor: retryForMs }, () => this.#link);
  }

  /** Whether the server has said whose the present key is, and nothing has put that in doubt since. */
  get isConfirmed(): boolean {
    return this.#isChecked;
  }

  /** Fires at the next `wake`. Take it before a try, so that a wake during the try cuts the pause after it. */
  get woken(): AbortSignal {
    return this.#waking.signal;
  }

  /**
   * Resolves if the server was just heard, or else answers now. It comes before every transfer, so that
   * entries go out under a confirmed identity and clock, and are not in doubt merely for a try in a dead zone.
   */
  async check(): Promise<void> {
    // A check from before a wake says nothing of the network now.
    while (this.#checking?.woken.aborted) await this.#checking.done.catch(() => {});
    if (this.#isHalted) throw this.error;
    const isRecent = leaseNow() - this.#heardAt < 1.2 * this.heartbeatMs;
    if (this.#isChecked && isRecent && this.#clock.isFresh) return;
    const forget = (): void => {
      this.#checking = undefined;
    };
    this.#checking ??= { woken: this.woken, done: this.#introduce().finally(forget) };
    await this.#checking.done;
  }

  /** Waits before another try, or until one of the signals fires. */
  async pause(failures: number, ...signals: AbortSignal[]): Promise<void> {
    const over = new AbortController();
    const end = (): void => over.abort();
    if (signals.some(({ aborted }) => aborted)) return;
    for (const signal of signals) signal.addEventListener("abort", end);
    if (this.#isHalted) await new Promise((resolve) => over.signal.addEventListener("abort", resolve));
    else await backOff(failures, over.signal);
    for (const signal of signals) signal.removeEventListener("abort", end);
  }

  wake(): void {
    const waking = this.#waking;
    this.#waking = new AbortController();
    this.#isChecked = false;
    this.#isHalted = false;
    this.#link.refresh();
    waking.abort();
  }

  async enroll(code: string): Promise<void> {
    const { name, appVersion } = this.#options;
    await this.#identity.enroll(code, name, (application) =>
      this.rpc.retry(() => this.rpc.call(EndpointService.method.enroll, { ...application, appVersion })),
    );
    this.#useKey();
    this.onEnrolled();
  }

  #useKey(): void {
    this.#isChecked = false;
    this.rpc.useKey(this.#identity.key ?? "");
  }

  async #introduce(): Promise<void> {
    const { woken } = this;
    try {
      await this.#ask().catch(async (error: unknown) => {
        if (!hasReason(error, "UNAUTHENTICATED") || !(await this.#findNewKey())) throw error;
        await this.#ask();
      });
    } catch (error) {
      if (error instanceof MessageboxError && isFinal(error)) {
        this.#isHalted = !woken.aborted;
        this.#set("revoked", error);
      }
      throw error;
    }
  }

  async #ask(): Promise<void> {
    const [askedAt, key] = [leaseNow(), this.#identity.key];
    const { time, caller, callerId } = await this.rpc.call(AdminService.method.getSettings, {});
    if (!time || key !== this.#identity.key)
      throw new MessageboxError("UNAVAILABLE", "the device is unconfirmed", true);
    await Promise.all([this.#clock.set(timestampMs(time), askedAt), this.#identity.confirm(caller, callerId)]);
    this.#isChecked = key === this.#identity.key;
    this.#set("online", undefined);
  }

  /** A code is spent only once the stored key has failed, so an app may pass the same or a newer one at each start. */
  async #findNewKey(): Promise<boolean> {
    const code = this.#options.enrollmentCode;
    if (await this.#identity.catchUp()) this.#useKey();
    else if (code && !this.#identity.hasUsed(code)) await this.enroll(code);
    else return false;
    return true;
  }

  #note(failure: MessageboxError | undefined): void {
    if (failure?.reason === "UNAVAILABLE" || failure?.reason === "UNAUTHENTICATED") {
      this.#isChecked = false;
      if (this.#isHalted) return;
      if (failure.reason === "UNAVAILABLE") this.#set("offline", failure);
      this.onDoubt();
    } else {
      this.#heardAt = leaseNow();
      if (this.state === "offline") this.#set("online", undefined);
    }
  }

  #set(state: LinkState, error: MessageboxError | undefined): void {
    this.state = state;
    this.error = error;
    this.onChange();
  }
}

/** The key, or the code that was to replace it, is refused. */
function isFinal(error: MessageboxError): boolean {
  return !isPassing(error) && !error.retryable && error.reason !== "CANCELLED" && error.reason !== "INTERNAL";
}
