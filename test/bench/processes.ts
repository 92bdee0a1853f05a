import { readFileSync } from "node:fs";

// Linux's account of a process.

const microsecondsPerTick = 10_000;

export function pidIn(file) {
  return Number(readFileSync(file, "utf8"));
}

/** `VmRSS` or `VmHWM`, in MiB. */
export function memoryOf(pid, field) {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  return Math.round(new RegExp(`${field}:\\s+(\\d+)`).exec(status)[1] / 1024);
}

/** User and system time of all its threads. Not a number where there is no `/proc`. */
function cpuMicrosecondsOf(pid) {
  if (process.platform !== "linux") return Number.NaN;
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const [user, system] = stat.slice(stat.lastIndexOf(")")).split(" ").slice(12, 14);
  return (Number(user) + Number(system)) * microsecondsPerTick;
}

/** Times `work`, and gives the microseconds of CPU that this process and each of `pids` spent on one of `count` items. */
export async function metered(pids, count, work) {
  const before = Object.entries({ client: process.pid, ...pids }).map(([role, pid]) => ({
    role,
    pid,
    used: cpuMicrosecondsOf(pid),
  }));
  const startedAt = performance.now();
  await work();
  const ms = performance.now() - startedAt;
  const cpu = Object.fromEntries(before.map(({ role, pid, used }) => [role, (cpuMicrosecondsOf(pid) - used) / count]));
  return { ms, rate: (count / ms) * 1000, cpu };
}
