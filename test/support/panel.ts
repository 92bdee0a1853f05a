import { chromium } from "playwright-core";
import { expect } from "vitest";
import { test as withBox } from "./box.ts";
import { findChromium } from "./chromium.ts";

/** What a person does in the panel, by the names that they see. */
function drive(page, url) {
  const dialog = page.getByRole("dialog");
  const panel = {
    page,
    dialog,
    field: (label, within = dialog) =>
      within.getByLabel(new RegExp(`^${label}( \\*)?$`)).and(page.locator("input, textarea, select")),
    click: (name, within = page) => within.getByRole("button", { name, exact: true }).click(),
    follow: (name, within = page.getByRole("main")) => within.getByRole("link", { name, exact: true }).click(),
    shows: (text, within = page.getByRole("main")) => within.getByText(text, { exact: true }).first().waitFor(),
    heading: (name) => page.getByRole("heading", { name, exact: true, level: 1 }).waitFor(),
    openTab: (name) => page.getByRole("tab", { name, exact: true }).click(),
    table: (name) => page.getByRole("table", { name, exact: true }),

    async signIn(key) {
      await page.goto("about:blank");
      await page.goto(`${url}/#key=${key}`);
      await panel.heading("Overview");
    },

    async open(name) {
      await panel.follow(name, page.getByRole("navigation"));
      await panel.heading(name);
      await page.locator("main:focus").waitFor();
    },

    /** A dialog or menu moves the focus in tasks that it queues as it opens. They must not fall into the typing. */
    async focusSettlesIn(role) {
      await page.getByRole(role).locator(":focus").waitFor({ state: "attached" });
      await page.evaluate("new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))");
    },

    async fill(label, text) {
      await panel.focusSettlesIn("dialog");
      await panel.field(label).fill(text);
    },

    async choose(label, option, within = dialog) {
      if (within === dialog) await panel.focusSettlesIn("dialog");
      await panel.field(label, within).click();
      await page.getByRole("option", { name: option, exact: true }).click();
    },

    /** Opens an entry of the menu of a page or row. */
    async act(subject, action) {
      await panel.click(`Actions for ${subject}`);
      await page.getByRole("menuitem", { name: action, exact: true }).click();
    },

    /** Presses the dialog's button, and waits until it has done its work and gone. */
    async submit(verb) {
      await panel.click(verb, dialog);
      await dialog.waitFor({ state: "detached" });
    },

    /** Waits until the first column of a table has these texts. */
    lists: (name, texts) =>
      expect.poll(() => panel.table(name).locator("td:first-child").allTextContents()).toEqual(texts),
  };
  return panel;
}

/**
 * `panel` is a tab that has not signed in yet. Its test fails if any page throws, breaks the content security policy,
 * or asks another host for anything.
 */
export const test = withBox.extend({
  browser: [
    // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern.
    async ({}, use) => {
      const browser = await chromium.launch({ executablePath: await findChromium() });
      await use(browser);
      await browser.close();
    },
    { scope: "file" },
  ],

  async panel({ browser, box }, use) {
    const url = box.server.httpUrl;
    const context = await browser.newContext({ reducedMotion: "reduce", viewport: { width: 1280, height: 1000 } });
    context.setDefaultTimeout(60_000);
    const faults = [];
    context.on("weberror", (thrown) => faults.push(thrown.error().message));
    context.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
    context.on("request", (request) => new URL(request.url()).origin !== url && faults.push(request.url()));
    await use(drive(await context.newPage(), url));
    await context.close();
    expect(faults).toEqual([]);
  },
});
