// Prints what a listener receives through a packager of its own.
const { once } = require("node:events");
const { createServer } = require("node:http");
const { text } = require("node:stream/consumers");
const { connect } = require("@messagebox/sdk");
const { startTestServer } = require("messagebox");

const spoken = {
  name: "spoken",
  pack: ([{ sender, body }]) => ({ contentType: "text/plain", body: `${sender} says ${body}` }),
};

async function main(mongodbUri) {
  const receiver = createServer().listen(0, "127.0.0.1");
  await once(receiver, "listening");
  const server = await startTestServer({ mongodbUri, packagers: [spoken], listenerAllow: ["127.0.0.1"] });
  const [admin, device] = [server.keys.admin, server.keys.device].map((key) => connect({ url: server.grpcUrl, key }));

  const url = `http://127.0.0.1:${receiver.address().port}`;
  await admin.admin.createListener({ listener: { name: "website", topic: "hello", url, packager: "spoken" } });
  const [[request, response]] = await Promise.all([once(receiver, "request"), device.post("hello", "4711")]);
  console.log(await text(request));
  response.end();

  await admin.admin.deleteListener({ name: "website" });
  await Promise.all([admin.close(), device.close()]);
  await server.stop();
  receiver.close();
}

main(process.argv[2]);
