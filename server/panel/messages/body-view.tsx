import { Code, SegmentedControl, Text } from "@mantine/core";
import type { Message } from "@messagebox/sdk";
import { type ReactNode, useState } from "react";
import { hexDump, indentJson, isJson } from "../format/bodies.ts";
import { SectionButton } from "../ui/buttons.tsx";
import { Section } from "../ui/section.tsx";

type View = "Text" | "JSON" | "Hex";

/** In characters or bytes. Laying out a whole mebibyte would hold the page up. */
const maxShown = 65_536;

export function BodyView({ message }: { message: Message }): ReactNode {
  const [text, bytes] = [message.text(), message.bytes()];
  const hasJson = isJson(text);
  const plainView = message.body instanceof Uint8Array ? "Hex" : "Text";
  const [view, setView] = useState<View>(hasJson ? "JSON" : plainView);
  const render: Record<View, () => string> = {
    Text: () => text.slice(0, maxShown),
    JSON: () => indentJson(text.slice(0, maxShown)),
    Hex: () => hexDump(bytes.subarray(0, maxShown)),
  };
  const views = ["Text", { value: "JSON", label: "JSON", disabled: !hasJson }, "Hex"] as const;
  return (
    <Section
      title="Body"
      actions={
        <>
          <SegmentedControl<View>
            aria-label="Show the body as"
            size="xs"
            data={[...views]}
            value={view}
            onChange={setView}
          />
          <SectionButton onClick={() => download(message.id, bytes)}>Download</SectionButton>
        </>
      }
    >
      {bytes.length === 0 ? (
        <Text size="sm" c="dimmed">
          The body is empty.
        </Text>
      ) : (
        <Code block className="message-body" data-view={view} tabIndex={0}>
          {render[view]()}
        </Code>
      )}
      {(view === "Hex" ? bytes : text).length > maxShown && (
        <Text size="sm" c="dimmed">
          This is only the start. Download the body to see all of it.
        </Text>
      )}
    </Section>
  );
}

function download(name: string, bytes: Uint8Array): void {
  const href = URL.createObjectURL(new Blob([bytes.slice()], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: `${name}.bin` }).click();
  URL.revokeObjectURL(href);
}
