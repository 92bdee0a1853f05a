import which from "which";

export async function findChromium() {
  const path = process.env.CHROMIUM ?? (await which("chromium", { nothrow: true }));
  if (!path) throw new Error("Install Chromium, or give its path in CHROMIUM.");
  return path;
}
