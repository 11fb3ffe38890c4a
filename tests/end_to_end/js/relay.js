// node relay.js URL TOKEN BINDING
//
// Each line of input is a message to send, or the id of a task to get, as JSON. Each line of output
// is the task, as the official JavaScript client understood it.

import { createInterface } from "node:readline";
import { SendMessageRequest, Task } from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";

const [url, token, binding] = process.argv.slice(2);
const Transport = { JSONRPC: JsonRpcTransportFactory, "HTTP+JSON": RestTransportFactory }[binding];
const client = await new ClientFactory({ transports: [new Transport()] }).createFromUrl(url);
const options = { serviceParameters: { Authorization: `Bearer ${token}` } };

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  const task =
    typeof request === "string"
      ? await client.getTask({ id: request }, options)
      : await client.sendMessage(SendMessageRequest.fromJSON({ message: request }), options);
  console.log(JSON.stringify(Task.toJSON(task)));
}
