let lastTick = performance.now();
let lastWall = Date.now();
let missedMs = 0;

/** Below this, the two clocks differ only by rounding. */
const minGapMs = 100;

/**
 * Milliseconds on a clock that never runs slow, for telling whether a lease may have ended. The monotonic
 * clock stands still while a device sleeps and the wall clock can be set back, so it follows the faster.
 */
export function leaseNow(): number {
  const tick = performance.now();
  const wall = Date.now();
  const gapMs = wall - lastWall - (tick - lastTick);
  if (gapMs > minGapMs) missedMs += gapMs;
  lastTick = tick;
  lastWall = wall;
  return tick + missedMs;
}
