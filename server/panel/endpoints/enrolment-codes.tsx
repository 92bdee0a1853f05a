import type { EnrollmentCode } from "@messagebox/sdk";
import type { ReactNode } from "react";
import { readAll } from "../data/read-all.ts";
import { useSlices } from "../data/use-pages.ts";
import { useRead } from "../data/use-read.ts";
import { formatCount } from "../format/words.ts";
import { confirmChange } from "../forms/form-dialog.tsx";
import { useSite } from "../session/use-site.ts";
import { ActionMenu } from "../ui/action-menu.tsx";
import { type Column, DataTable } from "../ui/data-table.tsx";
import { EndpointLink } from "../ui/links.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Ago } from "../ui/time.tsx";

const columns: Column<EnrollmentCode>[] = [
  { title: "Name", cell: ({ name }) => name, isMinor: true },
  { title: "Site", cell: ({ site }) => site },
  { title: "For", cell: ({ endpoint }) => (endpoint ? <EndpointLink name={endpoint} /> : "New devices") },
  { title: "Used", cell: ({ uses, maxUses }) => `${formatCount(uses)} of ${formatCount(maxUses)}`, isNumeric: true },
  { title: "Expires", cell: ({ expireTime }) => <Ago time={expireTime} />, isNumeric: true, isMinor: true },
];

export function EnrolmentCodes(): ReactNode {
  const [site] = useSite();
  const query = useRead(["enrolment codes", site], (box, options) =>
    readAll(
      (page) => box.admin.listEnrollmentCodes(page, options),
      ({ enrollmentCodes }) => enrollmentCodes.filter((code) => !site || code.site === site),
    ),
  );
  const slice = useSlices([site], query.data ?? []);
  return (
    <Loaded query={query}>
      {() => (
        <DataTable
          {...slice}
          label="Enrolment codes"
          columns={columns}
          keyOf={({ name }) => name}
          actions={({ name }) => (
            <ActionMenu
              subject={name}
              actions={[{ label: "Delete code", run: () => deleteCode(name), isDestructive: true }]}
              isInRow
            />
          )}
          empty={{ title: "No enrolment codes", hint: "Enrol devices makes a code, and shows it as a QR code." }}
        />
      )}
    </Loaded>
  );
}

function deleteCode(name: string): void {
  const intro = "No more devices can enrol with it. Those that have enrolled keep their keys.";
  confirmChange({ title: "Delete this enrolment code?", intro, verb: "Delete" }, async (box) => {
    await box.admin.deleteEnrollmentCode({ name });
    return "Deleted the code.";
  });
}
