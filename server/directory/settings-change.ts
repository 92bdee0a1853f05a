import { invalid } from "../base/refusal.ts";
import { checkLabel, checkLimit } from "../mailbox/limits.ts";
import type { Settings, SettingsPatch } from "../mailbox/settings.ts";
import type { Patch } from "../store/directory-queries.ts";

export function checkRequiredHeaders({ requiredHeaders = [] }: SettingsPatch): void {
  checkLimit("required headers", requiredHeaders.length, "headersPerMessage");
  for (const header of requiredHeaders) {
    if (checkLabel("a header's name", header) === 0) throw invalid("a required header's name must not be empty");
  }
}

export function checkFeedSettings(settings: SettingsPatch = {}): SettingsPatch {
  checkRequiredHeaders(settings);
  if (settings.readers?.length) throw invalid("a feed has no readers but its endpoint");
  return settings;
}

/** For a new record. */
export function withoutDefaults(settings: SettingsPatch): SettingsPatch {
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}

/** For an update, which leaves the other settings in `field` as they are. */
export function settingsPaths(field: string, settings: SettingsPatch): Patch {
  return Object.fromEntries(Object.entries(settings).map(([setting, value]) => [`${field}.${setting}`, value]));
}

/** `inherited` is what a setting returns to, and `own` what the mailbox has set before. */
export function checkModes(patch: SettingsPatch, inherited: Settings, own: SettingsPatch = {}): void {
  const { ordering, coalescing } = { ...inherited, ...withoutDefaults({ ...own, ...patch }) };
  if ((patch.ordering || patch.coalescing) && ordering !== "none" && coalescing !== "none") {
    throw invalid("a mailbox is either ordered or coalescing; coalescing keeps the order within each record by itself");
  }
}
