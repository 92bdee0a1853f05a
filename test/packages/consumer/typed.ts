// Only type-checked. Each expected error shows that a type has not become `any`.
import { connect, fileStorage, openDevice } from "@messagebox/sdk";
import { type Packager, startTestServer, type TestServer } from "messagebox";

const ids: Packager = {
  name: "ids",
  pack: (messages) => ({ contentType: "text/plain", body: messages.map(({ id }) => id).join() }),
};

export async function use(): Promise<string> {
  const { grpcUrl: url, keys }: TestServer = await startTestServer({ packagers: [ids] });
  // @ts-expect-error
  await startTestServer({ packagers: [{ name: "without pack" }] });
  await openDevice({ url, key: keys.device, storage: fileStorage("queue") });
  const box = connect({ url, key: keys.backend, retryFor: "30s" });
  // @ts-expect-error
  await box.poll("hello", { wait: "soon" });
  return (await box.post("hello", { pick: 4711 })).id;
}
