import assert from "node:assert/strict";
import { chromium } from "playwright-core";
import { findChromium } from "../../support/chromium.ts";
import { timeRow } from "./time-row.ts";

const withTabs = (title, path, tabs, paramsOf = () => ({})) =>
  Object.fromEntries(
    tabs.map((tab) => [`${title}, ${tab}`, { path, paramsOf: async (props) => ({ tab, ...(await paramsOf(props)) }) }]),
  );

const mailboxTabs = ["Messages", "Live", "Traffic", "Owners", "Settings"];

export const pages = {
  Overview: { path: "" },
  Topics: { path: "topics" },
  ...withTabs("The deep topic", "topic", mailboxTabs, () => ({ name: "deep" })),
  ...withTabs("Messages", "messages", ["Search", "Owners"]),
  "Messages, what a device sent": { path: "messages", paramsOf: (props) => ({ sender: props.anyDevice() }) },
  ...withTabs("Messages", "messages", ["Roll call"], async (props) => ({
    publication: await props.publicationToAll(),
  })),
  "A message of 1 MiB": {
    path: "message",
    paramsOf: async (props) => ({ id: (await props.firstOf({ topics: ["photos"] })).id }),
  },
  ...withTabs("Devices", "devices", ["Devices", "Enrolment codes"]),
  "Back-ends": { path: "back-ends" },
  ...withTabs("A device", "endpoint", [...mailboxTabs, "Subscriptions", "Grants"], (props) => ({
    name: props.anyDevice(),
  })),
  Routes: { path: "routes" },
  Listeners: { path: "listeners" },
  Settings: { path: "settings" },
};

/** From a reload until nothing on the page is loading and no call is under way. */
export async function* timePages({ urls: { httpUrl }, keys }, props, isChosen) {
  const browser = await chromium.launch({ executablePath: await findChromium() });
  try {
    const page = await browser.newPage({ reducedMotion: "reduce", viewport: { width: 1280, height: 1000 } });
    page.setDefaultTimeout(120_000);
    const underWay = new Set();
    page.on("request", (request) => underWay.add(request));
    for (const end of ["requestfinished", "requestfailed"]) page.on(end, (request) => underWay.delete(request));

    async function load(address) {
      await page.goto(address);
      await page.getByRole("heading", { level: 1 }).waitFor();
      // Checked on every frame, where a locator's own waiting would slow down to twice a second.
      do await page.waitForFunction(() => !document.querySelector(".mantine-Skeleton-root"));
      while (underWay.size > 0);
    }

    await load(`${httpUrl}/#key=${keys.admin}`);
    for (const [name, { path, paramsOf }] of Object.entries(pages).filter(([name]) => isChosen(`panel: ${name}`))) {
      const prepare = async () => {
        const params = (await paramsOf?.(props)) ?? {};
        await page.goto("about:blank");
        underWay.clear();
        props.onClear(async () => {
          assert.deepEqual(await page.getByRole("alert").allTextContents(), [], `the page "${name}" shows an error`);
          if (params.tab) await page.getByRole("tab", { name: params.tab, selected: true }).waitFor();
        });
        return () => load(`${httpUrl}/#/${path}?${new URLSearchParams(params)}`);
      };
      yield [`panel: ${name}`, { ms: await timeRow(prepare, props, { maxRuns: 3, budgetMs: 1000 }) }];
    }
  } finally {
    await browser.close();
  }
}
