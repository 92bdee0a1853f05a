import { expect } from "vitest";
import { Destinations } from "../server/listeners/destinations.ts";
import { refusal, test } from "./support/box.ts";
import { startListener, statusOf } from "./support/listener.ts";

// The address rule alone, with no socket; and then only against a receiver that the test has started.

const closed = [
  ...["127.0.0.1", "127.9.9.9", "0.0.0.0", "10.0.0.1", "172.16.0.1", "172.31.255.255", "192.168.1.1", "169.254.1.1"],
  ...[
    "100.64.0.1",
    "198.18.0.1",
    "224.0.0.1",
    "255.255.255.255",
    "::",
    "::1",
    "fe80::1",
    "fd00::1",
    "fec0::1",
    "ff02::1",
  ],
  ...["::ffff:127.0.0.1", "::ffff:a00:1", "::a00:1", "64:ff9b::a00:1", "2002:a00:1::"],
];
const open = ["11.0.0.1", "172.32.0.1", "::ffff:11.0.0.1", "2600::1"];

test("private, loopback and link-local addresses are closed in every spelling, and public ones open", () => {
  const rule = new Destinations([]);
  expect([...closed, ...open].filter((address) => rule.allows("host.example", address))).toEqual(open);
  for (const host of ["2130706433", "0x7f.1", "127.1", "[::ffff:7f00:1]"]) {
    expect(() => rule.checkLiteral(new URL(`http://${host}/`))).toThrow("--listener-allow");
  }
});

test("the flag opens just the addresses, ranges and names that it lists", () => {
  const rule = new Destinations(["10.0.0.0/24", "::1", "Erp.internal"]);
  expect(closed.filter((address) => rule.allows("host.example", address))).toEqual(["10.0.0.1", "::1", "::ffff:a00:1"]);
  expect(rule.allows("erp.internal", "192.168.1.1")).toBe(true);
  for (const entry of ["10.0.0.0/33", "10.0.0", "http://erp", "erp:80", "*"]) {
    expect(() => new Destinations([entry])).toThrow("--listener-allow takes");
  }
});

test.for(["127.0.0.1", "localhost"])(
  "%s is refused when the listener is made, and again when it is connected to",
  async (host, { box, clock }) => {
    const mock = await startListener();
    const listener = { feed: "erp", url: mock.url.replace("127.0.0.1", host), sending: false };
    const [lenient, strict] = [box.server, await box.addServer({ listenerAllow: [] })];
    const admin = box.client(box.admin.key, { server: strict });
    await expect(admin.call("CreateListener", { listener: { name: "hook", ...listener } })).rejects.toMatchObject(
      refusal("PERMISSION_DENIED", "--listener-allow"),
    );

    await box.addListener("hook", listener);
    await box.device.send("erp", "secret");
    await lenient.stop();
    box.admin = admin;
    await admin.call("UpdateListener", { listener: { name: "hook", sending: true } });
    await expect
      .poll(() => statusOf(box, "hook"))
      .toMatchObject({ lastError: expect.stringContaining("--listener-allow") });
    expect(mock.requests).toEqual([]);

    await strict.stop();
    clock.advance("1s");
    await box.addServer();
    await mock.hasAccepted(1);
  },
);

test("a URL is for HTTP, and holds no password", async () => {
  const rule = new Destinations(["127.0.0.1"]);
  for (const url of ["file:///etc/hosts", "example.com/hook"])
    await expect(rule.checkUrl(url)).rejects.toThrow("must look like");
  await expect(rule.checkUrl("http://a:b@127.0.0.1/")).rejects.toThrow("must not hold a password");
});
