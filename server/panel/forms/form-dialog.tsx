import { Button, Group, Stack, Text } from "@mantine/core";
import { useForm } from "@mantine/form";
import { randomId } from "@mantine/hooks";
import { modals } from "@mantine/modals";
import type { Messagebox } from "@messagebox/sdk";
import { ChevronDown, ChevronUp } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import { type Change, useChange } from "../data/use-change.ts";
import { sentence } from "../format/words.ts";
import { ErrorAlert } from "../ui/error-alert.tsx";
import { type Drafts, type Fields, fromDrafts, problemsIn, toDrafts, type ValuesOf } from "./field.ts";

export interface FormOptions<Given extends Fields> {
  readonly title: string;
  readonly intro?: string;
  readonly fields: Given;
  /** The fields that wait behind a button, with that button's label. */
  readonly more?: { label: string; fields: Partial<Given> };
  readonly initial?: Partial<ValuesOf<Given>>;
  readonly verb: string;
  readonly isDestructive?: boolean;
  /** `changes` has only what the user changed, so that an update leaves the rest as it is by now. */
  submit(box: Messagebox, values: ValuesOf<Given>, changes: Partial<ValuesOf<Given>>): ReturnType<Change>;
}

export function openForm<Given extends Fields>(options: FormOptions<Given>): void {
  const modalId = randomId();
  modals.open({
    modalId,
    title: options.title,
    size: Object.keys(options.fields).length > 0 ? "lg" : "md",
    children: <FormDialog key={modalId} {...options} close={() => modals.close(modalId)} />,
  });
}

/** Asks before something that cannot be undone. */
export function confirmChange(question: { title: string; intro: string; verb: string }, change: Change): void {
  openForm({ ...question, fields: {}, isDestructive: true, submit: change });
}

/** Names the changed fields for an update call. */
export function maskOf(changes: object, parent?: string): { paths: string[] } {
  const toPath = (name: string): string => (parent ? `${parent}.${name}` : name).replace(/[A-Z]/g, "_$&").toLowerCase();
  return { paths: Object.keys(changes).map(toPath) };
}

function FormDialog<Given extends Fields>(props: FormOptions<Given> & { close: () => void }): ReactNode {
  const { intro, fields, more, initial, verb, isDestructive, submit, close } = props;
  const [wantsMore, setWantsMore] = useState(false);
  const form = useForm<Drafts>({
    initialValues: toDrafts(fields, initial),
    validate: (drafts) => problemsIn(fields, drafts),
  });
  const element = useRef<HTMLFormElement>(null);
  const change = useChange(element);
  const names = Object.keys(fields);
  const isMore = (name: string): boolean => name in (more?.fields ?? {});
  const showsMore = wantsMore || Object.keys(form.errors).some(isMore);

  function save(drafts: Drafts): void {
    const values = fromDrafts(fields, drafts);
    const changed = Object.entries(values).filter(([name]) => form.isDirty(name));
    change.mutate(async (box) => {
      const outcome = await submit(box, values, Object.fromEntries(changed) as Partial<ValuesOf<Given>>);
      close();
      return outcome;
    });
  }

  function inputFor(name: string): ReactNode {
    const field = fields[name];
    const problem = form.errors[name];
    return (
      <div key={name}>
        {field?.input({
          ...field.labels,
          ...(name === names[0] && { "data-autofocus": true }),
          value: form.values[name],
          onChange: (draft) => form.setFieldValue(name, draft),
          error: problem && sentence(String(problem)),
        })}
      </div>
    );
  }

  return (
    <form ref={element} onSubmit={form.onSubmit(save, () => focusFirstProblem(element.current))} noValidate>
      <Stack>
        {intro && <Text size="sm">{intro}</Text>}
        {names.filter((name) => !isMore(name)).map(inputFor)}
        {more && (
          <Button
            variant="subtle"
            size="compact-sm"
            mr="auto"
            rightSection={showsMore ? <ChevronUp size={14} /> : <ChevronDown size={14} />}
            aria-expanded={showsMore}
            onClick={() => setWantsMore(!showsMore)}
          >
            {more.label}
          </Button>
        )}
        {showsMore && <div className="form-grid">{names.filter(isMore).map(inputFor)}</div>}
        {change.error && <ErrorAlert error={change.error} />}
        <Group justify="flex-end" gap="xs">
          <Button variant="default" onClick={close} data-autofocus={names.length === 0 || undefined}>
            Cancel
          </Button>
          <Button
            type="submit"
            color={isDestructive ? "red" : undefined}
            loading={change.isPending || change.isSuccess}
          >
            {verb}
          </Button>
        </Group>
      </Stack>
    </form>
  );
}

function focusFirstProblem(form: HTMLFormElement | null): void {
  requestAnimationFrame(() => form?.querySelector<HTMLElement>("[aria-invalid=true]")?.focus());
}
