import { Button, Center, Code, Paper, PasswordInput, Stack, Text, Title } from "@mantine/core";
import { type ReactNode, type SubmitEvent, useState } from "react";
import { Brand } from "../ui/brand.tsx";
import { ErrorAlert } from "../ui/error-alert.tsx";
import { openSession } from "./session.ts";
import { storedKey, storeKey } from "./stored-key.ts";

export function SignIn({ earlierError }: { earlierError: Error | undefined }): ReactNode {
  const [key, setKey] = useState(storedKey() ?? "");
  const [error, setError] = useState(earlierError);
  const [isChecking, setChecking] = useState(false);

  async function signIn(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    setChecking(true);
    try {
      await openSession(key);
      storeKey(key);
      location.reload();
    } catch (refusal) {
      setError(refusal as Error);
      setChecking(false);
    }
  }

  return (
    <Center component="main" mih="100dvh" p="md">
      <Paper component="form" onSubmit={signIn} p="xl" w={400} shadow="sm">
        <Stack>
          <Brand />
          <Title order={1}>Sign in</Title>
          {error && <ErrorAlert error={error} />}
          <PasswordInput
            label="Admin key"
            value={key}
            onChange={(event) => setKey(event.target.value)}
            autoComplete="current-password"
            required
            autoFocus
          />
          <Button type="submit" loading={isChecking}>
            Sign in
          </Button>
          <Text size="sm" c="dimmed">
            Use the key of an admin or a site manager. <Code>messagebox dev</Code> prints a link that signs in.
          </Text>
        </Stack>
      </Paper>
    </Center>
  );
}
