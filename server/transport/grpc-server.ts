import { createServer } from "node:net";
import { logVerbosity, Server, ServerCredentials, setLogVerbosity } from "@grpc/grpc-js";
import { HealthImplementation } from "grpc-health-check";
import { type Clock, second } from "../base/clock.ts";
import type { Log } from "../base/log.ts";
import { repeat } from "../base/repeat.ts";
import { limits } from "../mailbox/limits.ts";
import type { Gateway } from "../rpc/gateway.ts";
import { mountCalls } from "./grpc-calls.ts";
import { checkKeyFirst } from "./grpc-gate.ts";
import { addReflection } from "./grpc-reflection.ts";
import { type Listening, type ListenOptions, listen } from "./listening.ts";
import { defaultPatience } from "./patience.ts";

/** Serves native gRPC, with reflection and health. */
export async function startGrpcServer(
  gateway: Gateway,
  parts: { clock: Clock; log: Log },
  options: ListenOptions,
): Promise<Listening> {
  // Its plain-text lines would break the JSON log, and what matters reaches us as errors.
  setLogVerbosity(logVerbosity.NONE);
  const server = new Server({
    interceptors: [checkKeyFirst(gateway, options.patience ?? defaultPatience)],
    "grpc.max_receive_message_length": limits.callBytes,
    "grpc.max_concurrent_streams": 1000,
    "grpc.enable_channelz": 0,
    "grpc.keepalive_time_ms": 120 * second,
    "grpc-node.flow_control_window": 4 * 1024 * 1024,
  });
  mountCalls(server, gateway);
  addReflection(server, gateway.services);

  const health = new HealthImplementation();
  let reported: boolean | undefined;
  const reportHealth = async (): Promise<void> => {
    if (reported === gateway.isReady) return;
    reported = gateway.isReady;
    for (const name of ["", ...gateway.services.map(({ typeName }) => typeName)]) {
      health.setStatus(name, reported ? "SERVING" : "NOT_SERVING");
    }
  };
  await reportHealth();
  health.addToServer(server);

  const { tls } = options;
  const credentials = tls
    ? ServerCredentials.createSsl(null, [{ cert_chain: tls.cert, private_key: tls.key }])
    : ServerCredentials.createInsecure();
  // The sockets are ours, because grpc-js cannot cut one whose client has stopped reading.
  const { injectConnection, destroy } = server.createConnectionInjector(credentials);
  const listening = await listen(createServer({ noDelay: true }, injectConnection), options, "--grpc-port", destroy);
  const reporting = repeat(parts, "reporting health", second, reportHealth);
  return {
    url: listening.url,
    async stop() {
      await reporting.stop();
      await reportHealth();
      await listening.stop();
    },
  };
}
