import pMap from "p-map";
import { hour } from "../base/clock.ts";
import { groupBy } from "../base/group-by.ts";
import { findMailbox } from "../directory/mailbox-lookup.ts";
import { mailboxIdOf } from "../mailbox/ids.ts";
import { isOverdue, markWarned } from "../mailbox/operator-rules.ts";
import { indexesOf, type Segment } from "../mailbox/segment.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import { advance } from "../mailbox/time-rules.ts";
import type { AlertDocument } from "../store/alert-document.ts";
import { closeReport, findDueAlerts, noteOverdue, openReport } from "../store/alert-queries.ts";
import { deleteRow, patchRow } from "../store/directory-queries.ts";
import { findOverdue } from "../store/segment-reads.ts";
import type { Engine } from "./parts.ts";
import { postNotice } from "./post-notice.ts";

// Each notice is posted under a key that all servers agree on, before its cause is marked as told.
// So it is posted once, however many servers raise it and wherever one of them dies.

const perPass = 500;
const concurrency = 8;
/** A mailbox's first loss is reported at once, and later ones are summed up at this pace. */
const quietMs = hour;

export async function raiseNotices(engine: Engine, stopped: AbortSignal): Promise<void> {
  const { database, directory, clock } = engine;
  for (let hasMore = true; hasMore && !stopped.aborted; ) {
    const now = clock.now();
    const [overdue, alerts] = await Promise.all([
      findOverdue(database, now, perPass),
      findDueAlerts(database, now, perPass),
    ]);
    const warnings = await pMap(
      groupBy(overdue, ({ segment }) => mailboxIdOf(segment.id)),
      async ([mailboxId, found]) => {
        const mailbox = await findMailbox(directory, found[0].account, mailboxId);
        if (mailbox) {
          await warn(
            engine,
            mailbox,
            found.map(({ segment }) => segment),
            now,
          );
        }
        return mailbox;
      },
      { concurrency },
    );
    await pMap(alerts, (alert) => reportLosses(engine, alert, now), { concurrency });
    hasMore = (overdue.length === perPass && warnings.some(Boolean)) || alerts.length === perPass;
  }
}

async function warn(engine: Engine, mailbox: Mailbox, stored: readonly Segment[], now: number): Promise<void> {
  const segments = stored.map((segment) => advance(segment, { now, settings: mailbox.settings }));
  const overdue = segments.flatMap(({ runs }) => runs.filter((run) => isOverdue(run, now)));
  const oldest = overdue.sort((a, b) => a.placeAt - b.placeAt)[0];
  const backlogId = oldest && (await noteOverdue(engine.database, mailbox, oldest.placeAt, now));
  if (oldest && backlogId) {
    const times = { waitingSince: new Date(oldest.placeAt), expireTime: new Date(oldest.expiresAt) };
    await postNotice(engine, mailbox, "unread", backlogId, times);
    await patchRow(engine.database.alerts, mailbox.id, { warnedOf: backlogId });
  }
  await Promise.all(
    segments.map(({ id, runs }) => engine.editor.step(mailbox, id, runs.flatMap(indexesOf), markWarned)),
  );
}

async function reportLosses(engine: Engine, { _id, account }: AlertDocument, now: number): Promise<void> {
  const { database, directory } = engine;
  const mailbox = await findMailbox(directory, account, _id);
  if (!mailbox) return deleteRow(database.alerts, _id);
  const report = await openReport(database, _id, now, now + quietMs);
  if (!report) return;
  if (report.expired > 0) await postNotice(engine, mailbox, "expired", report.id, { count: report.expired });
  if (report.died > 0) await postNotice(engine, mailbox, "dead", report.id, { count: report.died });
  await closeReport(database, _id, report.id);
}
