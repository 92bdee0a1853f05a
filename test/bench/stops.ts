/** Runs `work`, and then all that it gave to `onStop`, last first. */
export async function withStops(work) {
  const stops = [];
  try {
    return await work((stop) => stops.unshift(stop));
  } finally {
    for (const stop of stops) await stop();
  }
}
