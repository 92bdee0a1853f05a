import { Button, Code, CopyButton, Group, Stack, Text } from "@mantine/core";
import { modals } from "@mantine/modals";
import type { ReactNode } from "react";

/** For what the server gives out only once. */
export function showSecret(title: string, secret: string, above?: ReactNode): undefined {
  const modalId = modals.open({
    title,
    size: "lg",
    children: (
      <Stack>
        {above}
        <Group gap="xs" wrap="nowrap">
          <Code className="secret">{secret}</Code>
          {/* Browsers offer the clipboard only to pages from localhost or over HTTPS. */}
          {isSecureContext && (
            <CopyButton value={secret}>
              {({ copied, copy }) => (
                <Button variant="default" onClick={copy} flex="none">
                  {copied ? "Copied" : "Copy"}
                </Button>
              )}
            </CopyButton>
          )}
        </Group>
        <Group justify="space-between">
          <Text size="sm" c="dimmed">
            Keep it now. It is not shown again.
          </Text>
          <Button onClick={() => modals.close(modalId)} autoFocus>
            Done
          </Button>
        </Group>
      </Stack>
    ),
  });
}
