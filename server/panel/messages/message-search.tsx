import { Button, Group, NativeSelect, Paper, Stack, TextInput } from "@mantine/core";
import { useForm } from "@mantine/form";
import { useDidUpdate } from "@mantine/hooks";
import { Search } from "lucide-react";
import type { ReactNode } from "react";
import { useSearchParams } from "react-router";
import { usePages } from "../data/use-pages.ts";
import { labelOf } from "../format/words.ts";
import { EndpointInput, TopicInput } from "../forms/name-inputs.tsx";
import type { Mailbox } from "../mailboxes/mailbox.ts";
import { Loaded } from "../ui/loaded.tsx";
import { type Criteria, criterionNames, findMessages } from "./find-messages.ts";
import { MessageTable } from "./message-table.tsx";

export const stateChoices = [
  { value: "", label: "Any state" },
  ...["READY", "LEASED", "DELAYED", "DEAD", "ACKED", "EXPIRED", "DELETED", "REPLACED"].map((value) => ({
    value,
    label: labelOf(value),
  })),
];

const timeChoices = [
  { value: "", label: "Any time" },
  { value: "5", label: "Last 5 minutes" },
  { value: "60", label: "Last hour" },
  { value: "1440", label: "Last day" },
];

/** Searches one mailbox, or without one all that the key can see. */
export function MessageSearch({ mailbox }: { mailbox?: Mailbox }): ReactNode {
  const [params, setParams] = useSearchParams();
  const criteria = Object.fromEntries(criterionNames.map((name) => [name, params.get(name) ?? ""])) as Criteria;
  const { query, paging } = usePages(["messages", criteria, mailbox], (box, page, options) =>
    findMessages(box, { ...criteria, ...mailbox }, page, options),
  );

  function search(next: Criteria): void {
    const entries = Object.entries({ ...Object.fromEntries(params), ...next });
    setParams(entries.filter(([, value]) => value));
  }

  const empty = Object.values(criteria).some(Boolean)
    ? {
        title: "No message matches",
        hint: "Ids, refs and names must match exactly. A message is forgotten once its history is over.",
      }
    : { title: "No messages", hint: "Messages are listed here from their post until their history is over." };
  return (
    <>
      <SearchForm criteria={criteria} hasMailbox={mailbox !== undefined} onSearch={search} />
      <Loaded query={query}>
        {({ found }) => <MessageTable rows={found} showsMailbox={!mailbox} empty={empty} paging={paging} />}
      </Loaded>
    </>
  );
}

interface SearchFormProps {
  criteria: Criteria;
  hasMailbox: boolean;
  onSearch: (criteria: Criteria) => void;
}

function SearchForm({ criteria, hasMailbox, onSearch }: SearchFormProps): ReactNode {
  const form = useForm({ initialValues: criteria });
  // The back button and links change the criteria too.
  useDidUpdate(() => form.setValues(criteria), Object.values(criteria));
  const input = (name: keyof Criteria, label: string) => ({
    "aria-label": label,
    label: "",
    placeholder: label,
    value: form.values[name],
    onChange: form.getInputProps(name).onChange,
  });
  return (
    <Paper component="form" role="search" p="sm" onSubmit={form.onSubmit(onSearch)}>
      <Stack gap="xs">
        <Group gap="xs" wrap="nowrap">
          <TextInput {...input("q", "Id or ref")} type="search" leftSection={<Search size={16} />} flex={1} />
          <Button type="submit">Search</Button>
        </Group>
        <div className="filters">
          {!hasMailbox && <TopicInput {...input("topic", "Topic")} />}
          {!hasMailbox && <EndpointInput {...input("feed", "Feed")} />}
          <NativeSelect {...input("state", "State")} data={stateChoices} />
          <NativeSelect {...input("minutes", "Posted")} data={timeChoices} />
          <TextInput {...input("sender", "Sender")} />
          <TextInput {...input("type", "Type")} />
          <TextInput {...input("owner", "Owner")} />
        </div>
      </Stack>
    </Paper>
  );
}
