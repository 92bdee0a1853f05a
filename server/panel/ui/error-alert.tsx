import { Alert, Button, Group } from "@mantine/core";
import { CircleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { sentence } from "../format/words.ts";

export function ErrorAlert({ error, note, onRetry }: { error: Error; note?: string; onRetry?: () => void }): ReactNode {
  return (
    <Alert color="red" icon={<CircleAlert size={18} />}>
      <Group justify="space-between" gap="xs">
        <span>
          {sentence(error.message)} {note}
        </span>
        {onRetry && (
          <Button size="compact-xs" variant="default" onClick={onRetry}>
            Try again
          </Button>
        )}
      </Group>
    </Alert>
  );
}
