import { connect, indexedDbStorage, openDevice } from "@messagebox/sdk";

const { url = "", device = "", backend = "" } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

connect({ url, key: backend }).subscribe("hello", (message) => {
  document.querySelector("output")?.append(`${message.sender} says ${message.text()}`);
});
const scanner = await openDevice({ url, key: device, storage: indexedDbStorage() });
await scanner.post("hello", "4711");
