// Preloaded into servers that would bind every interface: binds a free port on loopback instead, and prints its URL.
import { Server } from "node:net";

const { listen } = Server.prototype;

Server.prototype.listen = function (_port, listening) {
  this.once("listening", () => console.log(`http://127.0.0.1:${this.address().port}`));
  return listen.call(this, 0, "127.0.0.1", listening);
};
