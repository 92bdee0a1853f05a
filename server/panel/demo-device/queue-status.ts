import type { Device, DeviceStatus, LinkState, Parked } from "@messagebox/sdk";
import { capitalize, sentence } from "../format/words.ts";
import { attempt, byId, element, entry } from "./elements.ts";

const advice: Record<LinkState, string> = {
  connecting: "Posts are queued on this device until the server answers.",
  online: "Switch to flight mode and post: nothing is lost.",
  offline: "Posts are queued on this device, and go out when the network is back.",
  revoked: "The server refuses this device's key. Enable it in the panel, or choose Enrol again there.",
};

export function showQueue(device: Device): void {
  const show = (status: DeviceStatus): void => {
    showStatus(status);
    void device.parked().then((parked) => showParked(device, parked));
  };
  show(device.status);
  device.onStatus(show);
  byId("wake").onclick = () => device.wake();
}

function showStatus({ link, unsent, oldest, parked }: DeviceStatus): void {
  byId("link").textContent = capitalize(link);
  byId("link").dataset.link = link;
  byId("unsent").textContent = String(unsent);
  byId("oldest").textContent = oldest?.toLocaleTimeString([], { timeStyle: "short" }) ?? "–";
  byId("parked-count").textContent = String(parked);
  byId("advice").textContent = advice[link];
  byId("wake").hidden = link !== "offline" && link !== "revoked";
  byId("parked-section").hidden = parked === 0;
}

/** An unchanged list is left alone, so that no button vanishes under a finger. */
function showParked(device: Device, parked: readonly Parked[]): void {
  const list = byId("parked");
  const contents = JSON.stringify(parked.map(({ id, message }) => [id, message]));
  if (list.dataset.contents === contents) return;
  list.dataset.contents = contents;
  list.replaceChildren(...parked.map((each) => parkedEntry(device, each)));
}

function parkedEntry(device: Device, { id, content, message }: Parked): HTMLLIElement {
  const { item } = entry(content?.text() ?? "", sentence(message));
  item.append(
    element("button", { textContent: "Send again", onclick: () => attempt(() => device.resend(id)) }),
    element("button", {
      textContent: "Discard",
      onclick: () => confirm("Discard this post for good?") && attempt(() => device.discard(id)),
    }),
  );
  return item;
}
