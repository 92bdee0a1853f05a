import { Button, Group, Paper, Table, Text, VisuallyHidden } from "@mantine/core";
import type { ReactNode } from "react";
import type { Paging } from "../data/use-pages.ts";
import { Empty, type EmptyProps } from "./empty.tsx";

export interface Column<Row> {
  readonly title: string;
  readonly cell: (row: Row) => ReactNode;
  readonly isNumeric?: boolean;
  /** Left out on a narrow screen. */
  readonly isMinor?: boolean;
}

interface DataTableProps<Row> {
  label: string;
  columns: readonly Column<Row>[];
  rows: readonly Row[];
  keyOf: (row: Row) => string;
  actions?: (row: Row) => ReactNode;
  empty?: EmptyProps;
  paging?: Paging;
}

export function DataTable<Row>({
  label,
  columns,
  rows,
  keyOf,
  actions,
  empty,
  paging,
}: DataTableProps<Row>): ReactNode {
  return (
    <>
      <Paper className="data-table">
        {empty && rows.length === 0 ? (
          <Empty {...empty} />
        ) : (
          <Table aria-label={label} highlightOnHover horizontalSpacing="sm" verticalSpacing="xs">
            <Table.Thead>
              <Table.Tr>
                {columns.map((column) => (
                  <Table.Th key={column.title} className={classesOf(column)}>
                    {column.title}
                  </Table.Th>
                ))}
                {actions && (
                  <Table.Th w={1} pos="relative">
                    <VisuallyHidden>Actions</VisuallyHidden>
                  </Table.Th>
                )}
              </Table.Tr>
            </Table.Thead>
            <Table.Tbody>
              {rows.map((row) => (
                <Table.Tr key={keyOf(row)}>
                  {columns.map((column) => (
                    <Table.Td key={column.title} className={classesOf(column)}>
                      {column.cell(row)}
                    </Table.Td>
                  ))}
                  {actions && (
                    <Table.Td className="numeric" py={0}>
                      {actions(row)}
                    </Table.Td>
                  )}
                </Table.Tr>
              ))}
            </Table.Tbody>
          </Table>
        )}
      </Paper>
      {paging && <Pager {...paging} />}
    </>
  );
}

function classesOf<Row>({ isNumeric, isMinor }: Column<Row>): string {
  return [isNumeric && "numeric", isMinor && "wide-only"].filter(Boolean).join(" ");
}

/** Its buttons only look disabled, so that they keep the keyboard's focus while a page loads. */
export function Pager({ page, pageCount, previous, next }: Paging): ReactNode {
  if (!previous && !next) return null;
  return (
    <Group justify="flex-end" gap="xs">
      <Text size="sm" c="dimmed">
        Page {page} {pageCount && `of ${pageCount}`}
      </Text>
      {Object.entries({ Previous: previous, Next: next }).map(([label, turn]) => (
        <Button key={label} size="xs" variant="default" onClick={turn} aria-disabled={!turn} data-disabled={!turn}>
          {label}
        </Button>
      ))}
    </Group>
  );
}
