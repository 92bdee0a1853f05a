import type { Clock } from "./clock.ts";

/** Lets one task wait until it is rung or a time comes. A ring with nobody waiting is not kept. */
export class Bell {
  #wake: (() => void) | undefined;

  readonly ring = (): void => this.#wake?.();

  wait(clock: Clock, until: number): Promise<void> {
    return new Promise((resolve) => {
      const cancelTimer = clock.at(until, this.ring);
      this.#wake = () => {
        this.#wake = undefined;
        cancelTimer();
        resolve();
      };
    });
  }
}
