import { expect } from "vitest";
import { feed } from "../../sdk/node.ts";
import { range, texts } from "../support/box.ts";
import { addFleet } from "../support/fleet.ts";
import { startListener, statusOf } from "../support/listener.ts";
import { test } from "../support/panel.ts";

/** Makes a code in the panel, and follows its link as a phone would. */
async function enrolDemoDevice(panel, name) {
  await panel.open("Devices");
  await panel.click("Enrol devices");
  await panel.choose("Site", "lyon");
  await panel.click("Create code");
  await panel.dialog.getByRole("img", { name: "QR code" }).waitFor();
  const [phone] = await Promise.all([
    panel.page.context().waitForEvent("page"),
    panel.follow("open the demo device", panel.dialog),
  ]);
  await phone.getByLabel("Name").fill(name);
  await panel.click("Enrol", phone);
  await panel.shows("Online", phone);
  await panel.submit("Done");
  return phone;
}

async function postFrom(phone, fields) {
  for (const [name, value] of Object.entries(fields)) await phone.getByRole("textbox", { name }).fill(value);
  await phone.getByRole("button", { name: "Post" }).click();
}

async function settingsOf(box, name) {
  return (await box.admin.call("GetTopic", { name })).topic.settings;
}

test("a topic is created, a demo device posts to it, and the message is found by ref, dies and is redriven", async ({
  box,
  clock,
  panel,
}) => {
  await panel.signIn(box.admin.key);
  await panel.open("Topics");
  await panel.click("New topic");
  await panel.fill("Name", "picks");
  await panel.click("More settings");
  await panel.fill("Failures before dead", "2");
  await panel.submit("Create");
  await panel.heading("picks");

  const phone = await enrolDemoDevice(panel, "phone-1");
  await postFrom(phone, { Topic: "picks", Ref: "order:4711", Body: '{"sku":"A-1"}' });
  await panel.shows("Stored in picks", phone);
  await box.device.post("picks", "a bystander", { ref: "order:4712", delay: "1d" });

  await panel.open("Messages");
  await panel.page.getByRole("searchbox", { name: "Id or ref" }).fill("order:4711");
  await panel.page.keyboard.press("Enter");
  await panel.lists("Messages", ["order:4711"]);
  await panel.shows("Ready", panel.table("Messages"));

  for (const error of ["the ERP is down", "the ERP is still down"]) {
    const [delivery] = await box.backend.poll("picks");
    await delivery.release({ error });
    clock.advance("1m");
  }
  await panel.follow("order:4711");
  await panel.heading("order:4711");
  await panel.shows("Dead");
  await panel.shows("the ERP is still down");

  await panel.click("Redrive");
  await panel.shows("Redriven");
  await panel.shows("Ready");
  expect(await box.backend.poll("picks")).toMatchObject([
    { sender: "phone-1", ref: "order:4711", body: '{"sku":"A-1"}' },
  ]);
});

test("the demo device queues while offline, parks what is refused, and shows its feed", async ({ box, panel }) => {
  await box.addTopic("picks", "TO_BACKEND");
  await panel.signIn(box.admin.key);
  const phone = await enrolDemoDevice(panel, "phone-1");
  const queue = () => phone.getByRole("definition").allTextContents();

  await phone.context().setOffline(true);
  await postFrom(phone, { Topic: "picks", Body: "in a dead zone" });
  await expect.poll(queue).toEqual(["Offline", "1", expect.stringMatching(/\d:\d\d/), "0"]);
  expect(await box.backend.poll("picks")).toEqual([]);
  await phone.context().setOffline(false);
  await expect.poll(queue).toEqual(["Online", "0", "–", "0"]);
  expect(texts(await box.backend.poll("picks"))).toEqual(["in a dead zone"]);

  await postFrom(phone, { Topic: "counts", Body: "too early" });
  await expect.poll(queue).toEqual(["Online", "0", "–", "1"]);
  await phone.reload();
  await box.addTopic("counts", "TO_BACKEND");
  await expect.poll(queue).toEqual(["Online", "0", "–", "1"]);
  await panel.click("Send again", phone);
  await expect.poll(async () => texts(await box.backend.poll("counts"))).toEqual(["too early"]);

  await box.backend.send("phone-1", "<b>aisle 7</b>");
  await panel.shows("<b>aisle 7</b>", phone);
});

test("markup in names, headers, bodies and errors stays text", async ({ box, panel }) => {
  const markup = (place) => `<img src=x id="${place}" onerror="document.title='run'">&amp; #?%2F`;
  const [topic, sender, ref, header, value, body, error] = [
    "topic",
    "sender",
    "ref",
    "header",
    "value",
    "body",
    "error",
  ].map(markup);
  await box.addTopic(topic, "TO_BACKEND");
  const device = await box.addEndpoint(sender, "DEVICE", { site: "lyon" });
  await device.post(topic, body, { ref, headers: { [header]: value } });
  await (await box.backend.poll(topic))[0].reject(error);
  const shows = async (...all) => {
    for (const text of all) await panel.shows(text);
    expect(await panel.page.locator("img[src=x]").count()).toBe(0);
  };

  await panel.signIn(box.admin.key);
  await shows(topic);
  await panel.open("Topics");
  await panel.follow(topic);
  await panel.heading(topic);
  await shows(ref, sender);
  await panel.follow(ref);
  await panel.heading(ref);
  await shows(header, value, body, error, topic, sender);
  await panel.click("Delete");
  await panel.shows(`Delete ${ref}?`, panel.dialog);
  await shows();
  expect(await panel.page.title()).toBe(`${ref} · Messagebox`);
});

test("the policy stops markup even if it were put into the page", async ({ box, browser }) => {
  const page = await browser.newPage();
  await page.goto(box.server.httpUrl);

  await expect(page.evaluate('document.body.innerHTML = "<img src=x>"')).rejects.toThrow("TrustedHTML");
  await expect(page.addStyleTag({ content: "body { display: none }" })).rejects.toThrow();
  await page.close();
});

test("a link signs in and leaves no key in the address, and a key that stops working signs out", async ({
  box,
  panel,
}) => {
  const { page } = panel;
  const stored = () => page.evaluate("JSON.stringify([sessionStorage, localStorage])");
  const { key } = await box.admin.call("CreateAdminKey", { adminKey: { name: "night shift" } });
  await page.goto(box.server.httpUrl);
  await panel.field("Admin key", page).fill(box.device.key);
  await panel.click("Sign in");
  await panel.shows("This needs an admin key.");

  await page.evaluate(`location.hash = "key=${key}"`);
  await panel.heading("Overview");
  expect(page.url()).toBe(`${box.server.httpUrl}/`);
  await page.reload();
  await panel.heading("Overview");

  await box.admin.call("RevokeKey", { name: "night shift" });
  await page.evaluate('location.hash = "/routes"');
  await panel.heading("Sign in");
  expect(await stored()).not.toContain("mbx_");

  await panel.field("Admin key", page).fill(` ${box.admin.key} `);
  await page.keyboard.press("Enter");
  await panel.click("Sign out");
  await panel.heading("Sign in");
  expect(await stored()).not.toContain("mbx_");
});

test("a site manager sees one site, and an admin chooses", async ({ box, panel }) => {
  for (const name of ["lyon/picks", "oslo/picks", "picks"]) await box.addTopic(name, "TO_BACKEND");
  await addFleet(box.database, 27, "oslo");
  const { key } = await box.admin.call("CreateAdminKey", { adminKey: { name: "manager", site: "lyon" } });

  await panel.signIn(key);
  await panel.open("Topics");
  await panel.lists("Topics", ["lyon/picks"]);
  await panel.open("Devices");
  await panel.lists("Devices", ["scanner"]);
  expect(await panel.field("Site in view", panel.page).isEditable()).toBe(false);

  await panel.signIn(box.admin.key);
  await panel.open("Topics");
  await panel.lists("Topics", ["lyon/picks", "oslo/picks", "picks"]);
  await panel.choose("Site in view", "oslo", panel.page);
  await panel.lists("Topics", ["oslo/picks"]);
  await panel.open("Devices");
  await panel.click("Next");
  await panel.lists("Devices", ["unit-8", "unit-9"]);
  await panel.page.getByRole("searchbox").fill("unit-26");
  await panel.lists("Devices", ["unit-26"]);
});

test("an edit saves only what was changed, even if the rest has changed meanwhile", async ({ box, panel }) => {
  await box.addTopic("picks", "TO_BACKEND", { lifetime: "3600s", lease: "1.500s", maxFailures: 3 });
  await panel.signIn(box.admin.key);
  await panel.open("Topics");
  await panel.act("picks", "Edit");
  await panel.click("More settings");
  await box.updateTopic("picks", { maxFailures: 9, paused: true });
  const { lifetime: _, ...before } = await settingsOf(box, "picks");

  await panel.fill("Lifetime", "");
  await panel.fill("History", "30");
  await panel.click("Save");
  await panel.dialog.getByText('"30" is not a duration').waitFor();
  await panel.fill("History", "30d");
  await panel.submit("Save");
  expect(await settingsOf(box, "picks")).toEqual({ ...before, history: "2592000s" });

  await panel.open("Back-ends");
  await panel.follow("erp");
  await panel.openTab("Settings");
  await panel.click("Edit");
  await panel.fill("Lifetime", "2h");
  await panel.submit("Save");
  await box.admin.call("UpdateAccount", { account: { feedSettings: { lifetime: "60s", maxFailures: 4 } } });
  const { endpoint } = await box.admin.call("GetEndpoint", { name: "erp" });
  expect(endpoint.feedSettings).toMatchObject({ lifetime: "7200s", maxFailures: 4 });
});

test("a topic is watched without being consumed, paused, copied, and purged only once that is confirmed", async ({
  box,
  clock,
  panel,
}) => {
  await box.addTopic("picks", "TO_BACKEND");
  await box.device.post("picks", "before the watch");
  clock.advance("1s");
  await panel.signIn(box.admin.key);
  await panel.open("Topics");
  await panel.follow("picks");
  await panel.openTab("Live");
  await panel.shows("Watching");

  await panel.click("Send a test message");
  await panel.fill("Body", "from the panel");
  await panel.click("Add header");
  await panel.fill("Name", "job");
  await panel.fill("Value", "J7");
  await panel.submit("Send");
  await expect.poll(() => panel.table("Live messages").locator("code").allTextContents()).toEqual(["from the panel"]);
  expect(await box.backend.poll("picks", { maxMessages: 5 })).toMatchObject([
    { attempt: 1 },
    { attempt: 1, headers: { job: "J7" } },
  ]);

  await panel.act("picks", "Pause");
  await panel.shows("Paused");
  await panel.act("picks", "Copy to sites");
  await panel.choose("Sites", "oslo");
  await panel.page.keyboard.press("Tab");
  await panel.submit("Copy");
  expect(await settingsOf(box, "oslo/picks")).toMatchObject({ paused: true });

  await panel.act("picks", "Purge");
  await panel.submit("Cancel");
  expect(await box.statsOf("picks")).toMatchObject({ leased: 2 });
  await panel.act("picks", "Purge");
  await panel.submit("Purge");
  expect(await box.statsOf("picks")).toMatchObject({ leased: 0, ready: 0 });
});

test("a held message is found by its owner and its id, shown in hex, released and deleted", async ({ box, panel }) => {
  await box.addTopic("picks", "TO_BACKEND");
  const { id } = await box.device.post("picks", Uint8Array.of(0, 65, 255), { ref: "photo" });
  const bystander = await box.device.post("picks", "other");
  await box.backend.poll("picks", { owner: "worker-1", hold: true });
  await panel.signIn(box.admin.key);
  await panel.open("Messages");
  await panel.openTab("Owners");
  await panel.follow("worker-1");
  await panel.lists("Messages", ["photo"]);

  await panel.act("photo", "Release");
  await panel.submit("Release");
  await panel.shows("No message matches");
  expect(await box.stateOf(id)).toBe("READY");

  await panel.field("Owner", panel.page).fill("");
  await panel.page.getByRole("searchbox").fill(id);
  await panel.click("Search");
  await panel.lists("Messages", ["photo"]);
  await panel.follow("photo");
  await panel.shows("000000 00 41 ff .A.");
  await panel.click("Delete");
  await panel.submit("Delete");
  expect([await box.stateOf(id), await box.stateOf(bystander.id)]).toEqual(["DELETED", "READY"]);
});

test("a new device gets a key and a subscription, and the roll call shows that it acked", async ({ box, panel }) => {
  await panel.signIn(box.admin.key);
  await panel.open("Devices");
  await panel.click("New device");
  await panel.fill("Name", "truck");
  await panel.choose("Site", "oslo");
  await panel.click("Create");
  const truck = box.client(await panel.dialog.getByText(/^mbx_/).textContent());
  await panel.submit("Done");

  await panel.follow("truck");
  await panel.openTab("Subscriptions");
  await panel.click("Edit");
  await panel.click("Add subscription");
  await panel.fill("Type", "price");
  await panel.submit("Save");

  await panel.open("Messages");
  await panel.click("Publish to feeds");
  await panel.fill("Type", "price");
  await panel.submit("Publish");
  await panel.lists("Recipients", ["truck"]);
  await (await truck.poll(feed))[0].ack();
  await panel.page.reload();
  await panel.shows("Acked", panel.table("Recipients"));

  await panel.follow("truck");
  await panel.act("truck", "Disable key");
  await panel.submit("Disable");
  await expect(truck.call("GetSettings")).rejects.toMatchObject({ reason: "UNAUTHENTICATED" });
});

test("the route check says no, and yes once a route allows it", async ({ box, panel }) => {
  await box.addEndpoint("printer", "DEVICE", { site: "lyon" });
  await panel.signIn(box.admin.key);
  await panel.open("Routes");
  for (const [label, text] of Object.entries({ From: "scanner", Type: "label", To: "printer" })) {
    await panel.field(label, panel.page).fill(text);
  }
  await panel.page.keyboard.press("Enter");
  await panel.shows("No");

  await panel.click("New route");
  await panel.fill("Name", "labels");
  await panel.field("Sender").selectOption("Every device");
  await panel.fill("Receiver's name", "printer");
  await panel.fill("Type", "label");
  await panel.submit("Create");
  await panel.shows("Yes");
  await panel.shows("Routes that match: labels");
});

test("a listener is created, shows its last error and backlog, and is switched off", async ({ box, panel }) => {
  const receiver = await startListener(() => ({ status: 503 }));
  await box.addTopic("picks", "TO_BACKEND");
  await panel.signIn(box.admin.key);
  await panel.open("Listeners");
  await panel.click("New listener");
  await panel.fill("Name", "erp hook");
  await panel.choose("Topic", "picks");
  await panel.fill("URL", receiver.url);
  await panel.click("Create");
  await panel.dialog.getByText(/^whsec_/).waitFor();
  await panel.submit("Done");

  await Promise.all(range(3).map((number) => box.device.post("picks", String(number))));
  await expect.poll(async () => (await statusOf(box, "erp hook")).state).toBe("LISTENER_STATE_DOWN");
  await panel.page.reload();
  await panel.shows("Down");
  await panel.shows("3");
  await panel.page.getByRole("note").getByText("503").waitFor();

  await panel.page.getByRole("switch", { name: "Sending" }).press("Space");
  await panel.shows("Off");
  expect((await box.admin.call("GetListener", { name: "erp hook" })).listener).toMatchObject({
    capturing: true,
    sending: false,
  });
});

test("on a narrow screen, in the dark, the keyboard alone deletes a topic, and Enter alone does not", async ({
  box,
  panel,
}) => {
  const { page } = panel;
  const name = "a".repeat(200);
  const focusIsOn = (role, label) =>
    page.getByRole(role, { name: label, exact: true }).and(page.locator(":focus")).waitFor();
  async function askToDelete() {
    await page.keyboard.press("Enter");
    await panel.focusSettlesIn("menu");
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("End");
    await focusIsOn("menuitem", "Delete topic");
    await page.keyboard.press("Enter");
    await panel.focusSettlesIn("dialog");
    await focusIsOn("button", "Cancel");
  }
  await box.addTopic(name, "TO_BACKEND");
  await page.setViewportSize({ width: 360, height: 740 });
  await panel.signIn(box.admin.key);
  await panel.click("Menu");
  await panel.click("Switch to dark");
  await page.locator("html[data-mantine-color-scheme=dark]").waitFor();
  await panel.follow("Topics", panel.dialog);
  await panel.dialog.waitFor({ state: "detached" });
  await panel.lists("Topics", [name]);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);

  await page.getByRole("button", { name: "Actions for" }).focus();
  await askToDelete();
  await page.keyboard.press("Enter");
  await panel.dialog.waitFor({ state: "detached" });
  await focusIsOn("button", `Actions for ${name}`);
  expect(await settingsOf(box, name)).toBeDefined();

  await askToDelete();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await panel.shows("No topics yet");
});

test("through an outage a page keeps what it had, says so, and recovers", async ({ box, panel }) => {
  await panel.signIn(box.admin.key);
  await panel.open("Devices");
  await panel.lists("Devices", ["scanner"]);
  await panel.open("Routes");

  await panel.page.context().setOffline(true);
  await panel.open("Devices");
  await panel.page.getByText("This may be out of date.").waitFor();
  await panel.lists("Devices", ["scanner"]);

  await box.addEndpoint("truck", "DEVICE", { site: "oslo" });
  await panel.page.context().setOffline(false);
  await panel.lists("Devices", ["scanner", "truck"]);
});
