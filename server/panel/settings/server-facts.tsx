import type { ReactNode } from "react";
import { formatCount } from "../format/words.ts";
import { useSession } from "../session/session.ts";
import { Facts } from "../ui/facts.tsx";
import { Section } from "../ui/section.tsx";

/** Limits keep the names by which refusals cite them. */
export function ServerFacts(): ReactNode {
  const { version, packagers, configuration, limits } = useSession().server;
  const settings = Object.entries(configuration).map(([name, value]) => [name, value || "–"]);
  const counts = Object.entries(limits).map(([name, limit]) => [name, formatCount(limit)]);
  return (
    <div className="halves">
      <Section title="Configuration">
        <Facts facts={{ version, packagers: packagers.join(", "), ...Object.fromEntries(settings) }} />
      </Section>
      <Section title="Limits">
        <Facts facts={Object.fromEntries(counts)} />
      </Section>
    </div>
  );
}
