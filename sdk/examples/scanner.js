// A scanner that loses nothing in a dead zone. Written for Chromium 77, so without `?.` or top-level `await`.
import { feed, indexedDbStorage, openDevice } from "../dist/device.min.js";

const $ = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const maxShown = 100;
// Not localStorage, which reaches the disk seconds later.
const settings = indexedDbStorage("scanner-settings");
let device;

async function start(options) {
  if (device) await device.close();
  device = await openDevice({ ...options, storage: indexedDbStorage("scanner") });
  await settings.setItem("url", options.url);
  device.onStatus(showStatus);
  showStatus(device.status);
  device.subscribe(feed, (message) => {
    $("messages").prepend(element("li", { textContent: message.text() }));
    if ($("messages").children.length > maxShown) $("messages").lastChild.remove();
  });
  $("work").hidden = false;
}

function showStatus({ link, unsent, parked, error }) {
  $("status").value = `${link}, ${unsent} unsent, ${parked} refused`;
  $("enroll").hidden = link !== "revoked";
  if (link === "revoked") showProblem(error);
  showParked().catch(showProblem);
}

async function showParked() {
  const rows = (await device.parked()).map(({ id, content, message }) => {
    const row = element("li", { textContent: `${content ? content.text() : id}: ${message}` });
    row.append(
      element("button", { textContent: "Resend", onclick: () => device.resend(id).catch(showProblem) }),
      element("button", { textContent: "Discard", onclick: () => device.discard(id).catch(showProblem) }),
    );
    return row;
  });
  $("parked").textContent = "";
  $("parked").append(...rows);
}

function showProblem(error) {
  $("problem").textContent = error.message;
}

function onSubmit(form, act) {
  form.onsubmit = (event) => {
    event.preventDefault();
    $("problem").textContent = "";
    act(Object.fromEntries(new FormData(form))).catch(showProblem);
  };
}

onSubmit($("enroll"), start);
// On a topic that is ordered by group, one scanner's picks are handled in the order of scanning.
onSubmit($("scan"), ({ barcode }) => {
  $("scan").reset();
  return device.post("picks", barcode, { group: device.name });
});

settings
  .getItem("url")
  .then((url) => url && start({ url }))
  .catch(showProblem)
  .then(() => {
    if (!device) $("enroll").hidden = false;
  });
