import { chromium } from "playwright-core";
import which from "which";

export async function launchChromium() {
  const executablePath = process.env.CHROMIUM ?? (await which("chromium", { nothrow: true }));
  if (!executablePath) throw new Error("Install Chromium, or give its path in CHROMIUM.");
  return chromium.launch({ executablePath });
}
