// Started inside a network namespace: listens there, and hands the socket to its parent.
import { createServer } from 'node:net';

const [host, port] = process.argv.slice(2);
const server = createServer()
  .on('error', (error) => process.send?.(error.message))
  .listen({ host, port: Number(port) }, () => process.send?.('listening', server));
process.on('disconnect', () => process.exit());
