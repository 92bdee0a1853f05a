import type { AdminService } from "../../sdk/gen/messagebox/v1/admin_service_pb.ts";
import { backlogsOf } from "../delivery/backlogs.ts";
import type { Engine } from "../delivery/parts.ts";
import type { Caller } from "../directory/account.ts";
import { removeListener } from "../directory/listener-removal.ts";
import { listManaged } from "../directory/records.ts";
import { createListener, getListener, type ListenerRules, rotateSecret, updateListener } from "../listeners/manage.ts";
import type { ListenerRecord } from "../store/listener-record.ts";
import { done, given, type Handlers } from "./handlers.ts";
import { toWireListener } from "./listener-conversion.ts";
import { toListenerPatch } from "./listener-patch.ts";
import { pageByName } from "./paging.ts";

type AdminHandlers = Handlers<typeof AdminService>;

export function listenerHandlers(
  engine: Engine,
  rules: ListenerRules,
): Pick<AdminHandlers, Extract<keyof AdminHandlers, `${string}Listener${string}`>> {
  const { database, directory, clock } = engine;
  const by = (caller: Caller) => ({ directory, rules, caller });

  async function withStatus({ account }: Caller, listeners: readonly ListenerRecord[]) {
    const mailboxIds = listeners.map(({ mailboxId }) => mailboxId);
    const backlogOf = await backlogsOf(engine, account.id, mailboxIds);
    return listeners.map((listener) => toWireListener(listener, backlogOf(listener.mailboxId), clock.now()));
  }

  async function reply(caller: Caller, listener: ListenerRecord) {
    return { listener: (await withStatus(caller, [listener]))[0] };
  }

  return {
    async createListener(request, { caller }) {
      const listener = given("listener", request.listener);
      const created = await createListener(by(caller), listener, toListenerPatch(listener));
      return { ...(await reply(caller, created)), secret: created.secret };
    },

    getListener: async ({ name }, { caller }) => reply(caller, await getListener(by(caller), name)),

    async listListeners(request, { caller }) {
      const { entries, nextPageToken } = await pageByName(request, (after, limit) =>
        listManaged(database.listeners, caller, after, limit),
      );
      return { listeners: await withStatus(caller, entries), nextPageToken };
    },

    async updateListener(request, { caller }) {
      const listener = given("listener", request.listener);
      const patch = toListenerPatch(listener, request.updateMask);
      return reply(caller, await updateListener(by(caller), listener, patch));
    },

    async rotateListenerSecret({ name }, { caller }) {
      return { secret: (await rotateSecret(by(caller), name)).secret };
    },

    deleteListener: async ({ name }, { caller }) =>
      done(removeListener(directory, await getListener(by(caller), name))),
  };
}
