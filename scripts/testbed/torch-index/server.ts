import { once } from 'node:events';
import { createServer } from 'node:http';
import { GREETING, respond } from './respond.js';

const HOST = '127.0.0.1';
const DEFAULT_PORT = 28473;
const TAKE_OVER_MS = 200;
const GREETING_LIMIT_MS = 30_000;

/** The port is fixed because the URL ends up in Dockerfiles, where a new one would defeat the layer cache. */
function port(): number {
  const text = process.env.CUDAFIT_TEST_INDEX_PORT || String(DEFAULT_PORT);
  if (/^[1-9]\d*$/.test(text) && Number(text) < 2 ** 16) return Number(text);
  throw new Error(`CUDAFIT_TEST_INDEX_PORT is "${text}", which is not a port from 1 to 65535`);
}

/** What stands for https://download.pytorch.org/whl. */
export function torchIndexUrl(): string {
  return `http://${HOST}:${port()}/whl`;
}

function isOurs(): Promise<boolean> {
  return fetch(new URL('/', torchIndexUrl()), { redirect: 'error', signal: AbortSignal.timeout(GREETING_LIMIT_MS) })
    .then(async (response) => (await response.text()) === GREETING)
    .catch(() => false);
}

/** Keeps the index answering until the function that it gives is called. Shares a server that is there already. */
export async function serveTorchIndex(): Promise<() => void> {
  const server = createServer(respond);
  const address = { host: HOST, port: port() };
  const listen = (): Promise<boolean> =>
    once(server.listen(address), 'listening').then(
      () => true,
      () => false,
    );
  // The second try is for a server that ended just as it was asked.
  if (!(await listen()) && !(await isOurs()) && !(await listen())) {
    throw new Error(`port ${address.port} is not free for the stand-in index; set CUDAFIT_TEST_INDEX_PORT to another`);
  }
  // The run whose server this one shares may end first, and then this one takes the port.
  const takeOver = setInterval(() => server.listening || listen(), TAKE_OVER_MS);
  return () => {
    clearInterval(takeOver);
    server.close();
  };
}

export async function withTorchIndex<T>(work: (url: string) => Promise<T>): Promise<T> {
  const stop = await serveTorchIndex();
  try {
    return await work(torchIndexUrl());
  } finally {
    stop();
  }
}
