import { Button, Group, NativeSelect, Paper, TextInput } from "@mantine/core";
import { MessageState } from "@messagebox/sdk";
import { type ReactNode, useState } from "react";
import { usePages } from "../data/use-pages.ts";
import { useParam } from "../data/use-param.ts";
import { formatCount, labelOf } from "../format/words.ts";
import { MessageBadge } from "../ui/badges.tsx";
import { type Column, DataTable } from "../ui/data-table.tsx";
import { Empty } from "../ui/empty.tsx";
import { EndpointLink, pathTo, TextLink } from "../ui/links.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Tile } from "../ui/tile.tsx";
import { stateChoices } from "./message-search.tsx";

const usualFates = ["acked", "waiting", "expired", "dead"] as const;
const rareFates = ["deleted", "replaced", "forgotten"] as const;

const columns: Column<{ endpoint: string; state: MessageState; id: string }>[] = [
  { title: "Recipient", cell: ({ endpoint }) => <EndpointLink name={endpoint} /> },
  { title: "State", cell: ({ state }) => <MessageBadge state={state} /> },
  { title: "Its copy", cell: ({ id }) => <TextLink to={pathTo("message", { id })}>Timeline</TextLink> },
];

export function rollCallPath(publication: string): string {
  return pathTo("messages", { tab: "Roll call", publication });
}

export function RollCall(): ReactNode {
  const [id, setId] = useParam("publication");
  return (
    <>
      <Paper
        key={id}
        component="form"
        p="sm"
        onSubmit={(event) => {
          event.preventDefault();
          setId(String(new FormData(event.currentTarget).get("id")).trim());
        }}
      >
        <Group gap="xs" wrap="nowrap">
          <TextInput name="id" aria-label="Publication id" placeholder="Publication id" defaultValue={id} flex={1} />
          <Button type="submit">Call the roll</Button>
        </Group>
      </Paper>
      {id ? (
        <Counts key={`counts of ${id}`} id={id} />
      ) : (
        <Paper>
          <Empty
            title="Who got a publication?"
            hint="Give the id that its post returned, or follow the link on any of its copies."
          />
        </Paper>
      )}
    </>
  );
}

/** A first page counts every copy, so the counts and the list share theirs. */
function useRollCall(id: string, state: string) {
  const states = state ? [MessageState[state as keyof typeof MessageState]] : [];
  return usePages(["roll call", id, state], (box, page, options) =>
    box.mailbox.rollCall({ ...page, id, states }, options),
  );
}

function Counts({ id }: { id: string }): ReactNode {
  const { query } = useRollCall(id, "");
  return (
    <Loaded query={query}>
      {(counts) => (
        <>
          <div className="tiles">
            {[...usualFates, ...rareFates.filter((fate) => counts[fate] > 0)].map((fate) => (
              <Tile
                key={fate}
                label={labelOf(fate)}
                value={formatCount(counts[fate])}
                isAlarming={fate === "dead" && counts.dead > 0}
              />
            ))}
          </div>
          <Recipients id={id} />
        </>
      )}
    </Loaded>
  );
}

function Recipients({ id }: { id: string }): ReactNode {
  const [state, setState] = useState("");
  const { query, paging } = useRollCall(id, state);
  return (
    <>
      <NativeSelect
        aria-label="State"
        data={stateChoices}
        value={state}
        onChange={(event) => setState(event.target.value)}
        w={180}
      />
      <Loaded query={query}>
        {({ recipients }) => (
          <DataTable
            label="Recipients"
            columns={columns}
            rows={recipients}
            keyOf={(recipient) => recipient.id}
            paging={paging}
            empty={{ title: "No recipients", hint: state ? "No copy is in this state." : "No feed has a copy." }}
          />
        )}
      </Loaded>
    </>
  );
}
