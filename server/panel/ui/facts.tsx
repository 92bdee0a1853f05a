import { Fragment, type ReactNode } from "react";

/** Names and values. A value that is undefined or false is left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }): ReactNode {
  const shown = Object.entries(facts).filter(([, value]) => value !== undefined && value !== false);
  return (
    <dl className="facts">
      {shown.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}
