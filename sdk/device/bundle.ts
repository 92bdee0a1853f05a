// The entry of `dist/device.min.js`, for pages that have no bundler.
export { MessageboxError, RequestError } from "../error.ts";
export { feed } from "../sources.ts";
export { indexedDbStorage } from "./indexed-db-storage.ts";
export { openDevice } from "./open-device.ts";
