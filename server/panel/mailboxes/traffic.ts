import { MailboxService, type MailboxStats } from "@messagebox/sdk";

export type Traffic = NonNullable<MailboxStats["lastHour"]>;
export type TrafficKind = Exclude<keyof Traffic, `$${string}`>;

const trafficSchema = MailboxService.method.getStats.output.file.messages.find(({ name }) => name === "Traffic");

export const trafficKinds = (trafficSchema?.fields ?? []).map(({ localName }) => localName as TrafficKind);
