import { Alert, Button, Group, Text, TextInput } from "@mantine/core";
import { useForm } from "@mantine/form";
import { Ban, CircleCheck } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import { useRead } from "../data/use-read.ts";
import { sentence } from "../format/words.ts";
import { EndpointInput } from "../forms/name-inputs.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Section } from "../ui/section.tsx";

interface Question {
  sender: string;
  type: string;
  receiver: string;
}

export function RouteCheck(): ReactNode {
  const [question, setQuestion] = useState<Question>();
  const button = useRef<HTMLButtonElement>(null);
  // An answer must not stay beside a question that has changed.
  const form = useForm<Question>({
    initialValues: { sender: "", type: "", receiver: "" },
    onValuesChange: () => setQuestion(undefined),
  });
  const input = (name: keyof Question) => ({
    value: form.values[name],
    onChange: form.getInputProps(name).onChange,
    flex: "1 1 10rem",
  });

  /** Moving the focus closes the suggestions, which would hide the answer. */
  function ask(asked: Question): void {
    button.current?.focus();
    setQuestion(asked);
  }

  return (
    <Section title="Can one endpoint send to another?">
      <form onSubmit={form.onSubmit(ask)}>
        <Group align="flex-end" gap="xs">
          <EndpointInput label="From" {...input("sender")} required />
          <TextInput label="Type" placeholder="None" {...input("type")} />
          <EndpointInput label="To" {...input("receiver")} required />
          <Button ref={button} type="submit" variant="default">
            Check
          </Button>
        </Group>
      </form>
      {question && <Answer question={question} />}
    </Section>
  );
}

function Answer({ question }: { question: Question }): ReactNode {
  return (
    <Loaded query={useRead(["route check", question], (box, options) => box.admin.checkRoute(question, options))}>
      {({ allowed, explanation, routes }) => (
        <Alert
          color={allowed ? "teal" : "orange"}
          title={allowed ? "Yes" : "No"}
          icon={allowed ? <CircleCheck size={18} /> : <Ban size={18} />}
        >
          <Text size="sm">{sentence(explanation)}</Text>
          {routes.length > 0 && <Text size="sm">Routes that match: {routes.map(({ name }) => name).join(", ")}</Text>}
        </Alert>
      )}
    </Loaded>
  );
}
