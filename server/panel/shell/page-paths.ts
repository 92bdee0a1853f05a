/** Every page, by what follows `#/` in its address. */
export const pagePaths = [
  "",
  "topics",
  "topic",
  "messages",
  "message",
  "devices",
  "back-ends",
  "endpoint",
  "routes",
  "listeners",
  "settings",
] as const;

export type PagePath = (typeof pagePaths)[number];
