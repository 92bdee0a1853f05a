import { type Device, feed, indexedDbStorage, type Message, openDevice } from "@messagebox/sdk";
import { hasReason } from "../data/reasons.ts";
import { addToList, attempt, byId, entry, onSubmit } from "./elements.ts";
import { showQueue } from "./queue-status.ts";

const options = {
  url: new URL(".", location.href).href,
  storage: indexedDbStorage("messagebox-demo"),
  appVersion: "demo",
};

const link = new URLSearchParams(location.hash.slice(1));
history.replaceState(null, "", location.pathname);
// A phone may open a second QR code in the same tab.
addEventListener("hashchange", () => location.reload());

if (link.has("code")) offerEnrolment();
else void attempt(reopen);

async function reopen(): Promise<void> {
  try {
    run(await openDevice(options));
  } catch (error) {
    if (!hasReason(error, "INVALID_ARGUMENT")) throw error;
    offerEnrolment();
  }
}

function offerEnrolment(): void {
  const form = byId<HTMLFormElement>("enrol");
  const initial = {
    name: link.get("name") ?? `phone-${Math.random().toString(36).slice(2, 6)}`,
    code: link.get("code"),
  };
  for (const input of form.querySelectorAll("input")) input.value = initial[input.name as keyof typeof initial] ?? "";
  form.hidden = false;
  onSubmit("enrol", async (fieldOf) => {
    form.inert = true;
    try {
      run(await openDevice({ ...options, name: fieldOf("name").trim(), enrollmentCode: fieldOf("code") }));
      form.hidden = true;
    } finally {
      form.inert = false;
    }
  });
}

function run(device: Device): void {
  byId("title").textContent = device.name ?? "Demo device";
  byId("device").hidden = false;
  showQueue(device);
  device.subscribe(feed, showReceived);
  onSubmit("post", (fieldOf) => post(device, fieldOf("topic").trim(), fieldOf("body"), fieldOf("ref").trim()));
}

async function post(device: Device, topic: string, body: string, ref: string): Promise<void> {
  const { accepted } = await device.post(topic, body, { ref });
  const { item, note } = entry(body, `Queued for ${topic}`);
  addToList("posts", item);
  note.textContent = await accepted.then(
    () => `Stored in ${topic}`,
    () => `Refused by ${topic}, and parked`,
  );
}

function showReceived(message: Message): void {
  const text = message.body instanceof Uint8Array ? `(${message.body.length} bytes)` : message.text();
  const note = [message.sender, message.type, message.postTime.toLocaleTimeString()].filter(Boolean).join(" · ");
  addToList("feed", entry(text, note).item);
}
