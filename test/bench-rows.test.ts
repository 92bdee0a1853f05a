import { expect, test } from "vitest";
import { allRows, withoutRows } from "./bench/wide/coverage.ts";

test("the benchmark has a row for every call, command and page", async () => {
  expect(await withoutRows()).toEqual([]);
});

test("a call, command or page without a row is named", async () => {
  const { GetAccount, ...calls } = allRows.calls;
  const { "topic pause": _, ...commands } = allRows.commands;
  const { Routes, ...pages } = allRows.pages;
  expect(await withoutRows({ calls, commands, pages })).toEqual(["GetAccount", "topic pause", "#/routes"]);
});
