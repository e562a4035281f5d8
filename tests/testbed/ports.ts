import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { vi } from 'vitest';

/** Points the stand-in index at a free port, and gives the unrelated server that holds the port until it is closed. */
export async function reserveIndexPort(): Promise<Server> {
  const server = createServer((_, response) => response.end('another server')).listen(0, '127.0.0.1');
  await once(server, 'listening');
  vi.stubEnv('CUDAFIT_TEST_INDEX_PORT', String((server.address() as AddressInfo).port));
  return server;
}
