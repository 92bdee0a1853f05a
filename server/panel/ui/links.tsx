import { Anchor } from "@mantine/core";
import type { ReactNode } from "react";
import { createSearchParams, Link } from "react-router";
import type { PagePath } from "../shell/page-paths.ts";

// Names travel as query parameters: in a path, a name such as `..` or `lyon/picks` would mean something else.

export function pathTo(page: PagePath, params: Record<string, string | undefined>): string {
  const given = Object.entries(params).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return `/${page}?${createSearchParams(given)}`;
}

export function TextLink({ to, children }: { to: string; children: ReactNode }): ReactNode {
  return (
    <Anchor component={Link} to={to} inherit>
      <bdi>{children}</bdi>
    </Anchor>
  );
}

export function EndpointLink({ name }: { name: string }): ReactNode {
  return <TextLink to={pathTo("endpoint", { name })}>{name}</TextLink>;
}

export function MailboxLink({ topic, feed }: { topic?: string; feed?: string }): ReactNode {
  if (!topic) return <TextLink to={pathTo("endpoint", { name: feed ?? "" })}>Feed of {feed}</TextLink>;
  // A topic of notices has messages, but no settings.
  const isBuiltIn = /(^|\/)\$/.test(topic);
  return <TextLink to={isBuiltIn ? pathTo("messages", { topic }) : pathTo("topic", { name: topic })}>{topic}</TextLink>;
}
