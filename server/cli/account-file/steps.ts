import type { JsonObject } from "@bufbuild/protobuf";
import { AdminService, EndpointService, type Messagebox } from "../../../sdk/node.ts";
import { invoke } from "../admin/invoke.ts";
import type { Change } from "./plan.ts";
import type { SectionName } from "./sections.ts";

/** Calls that serve some of the changes, and need nothing of each other. The reply may hold a key or a secret. */
export interface Step {
  readonly section: SectionName;
  readonly actions: readonly Change["action"][];
  run(box: Messagebox, change: Change): Promise<JsonObject>;
  /** It completes a change that an earlier step has reported. */
  readonly isFollowUp?: boolean;
}

const { method } = AdminService;

function step(section: SectionName, action: Change["action"], run: Step["run"]): Step {
  return { section, actions: [action], run };
}

function maskOf({ differences }: Change, isChosen: (path: string) => boolean = () => true): string {
  return differences
    .map(({ path }) => path)
    .filter(isChosen)
    .join(",");
}

/** In an order in which each finds what it names. What cannot be brought back is deleted last. */
export const steps: readonly Step[] = [
  step("account", "update", (box, change) =>
    invoke(box, method.updateAccount, { account: change.entry, updateMask: maskOf(change) }),
  ),
  step("sites", "create", (box, { entry: site }) => invoke(box, method.createSite, { site })),
  // Topics name endpoints as their readers, and endpoints name topics in their grants.
  step("endpoints", "create", (box, { entry: { grants, ...endpoint } }) =>
    invoke(box, method.createEndpoint, { endpoint }),
  ),
  step("topics", "create", (box, { entry: topic }) => invoke(box, method.createTopic, { topic })),
  step("topics", "update", (box, change) =>
    invoke(box, method.updateTopic, { topic: change.entry, updateMask: maskOf(change) }),
  ),
  { ...step("endpoints", "create", updateEndpoint), isFollowUp: true },
  step("endpoints", "update", updateEndpoint),
  {
    section: "subscriptions",
    actions: ["create", "update"],
    run: (box, { entry }) => invoke(box, EndpointService.method.setSubscriptions, entry),
  },
  step("routes", "delete", (box, { name }) => invoke(box, method.deleteRoute, { name })),
  step("routes", "create", (box, { entry: route }) => invoke(box, method.createRoute, { route })),
  step("routes", "update", async (box, { name, entry: route }) => {
    await invoke(box, method.deleteRoute, { name });
    return invoke(box, method.createRoute, { route });
  }),
  step("listeners", "delete", (box, { name }) => invoke(box, method.deleteListener, { name })),
  step("listeners", "create", (box, { entry: listener }) => invoke(box, method.createListener, { listener })),
  step("listeners", "update", (box, change) =>
    invoke(box, method.updateListener, { listener: change.entry, updateMask: maskOf(change) }),
  ),
  step("topics", "delete", (box, { name }) => invoke(box, method.deleteTopic, { name })),
  step("sites", "delete", (box, { name }) => invoke(box, method.deleteSite, { name })),
];

async function updateEndpoint(box: Messagebox, change: Change): Promise<JsonObject> {
  const updateMask = maskOf(change, (path) => path !== "kind" && path !== "site");
  return updateMask ? invoke(box, method.updateEndpoint, { endpoint: change.entry, updateMask }) : {};
}
