import { createReadStream, statSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '../../../src/model/errors.js';
import { type Offer, offersOf } from './catalogue.js';
import { knownSha256, wheelFile } from './wheel-cache.js';

/** The answer at `/`, by which a run knows that the port's server is this one. */
export const GREETING = "cudafit's stand-in for PyTorch's wheel index\n";

const ROUTE = /^\/whl\/(.+)\/([\w-]+)(?:\/([^/]+\.whl)?)?$/;

function sendText(response: ServerResponse, status: number, text: string, type = 'text/plain'): void {
  response.writeHead(status, { 'content-type': type, 'content-length': Buffer.byteLength(text) }).end(text);
}

function pageOf(folder: string, offers: readonly Offer[]): string {
  const links = offers.map((offer) => {
    const sha256 = knownSha256(offer);
    const href = `${folder}/${encodeURIComponent(offer.filename)}${sha256 ? `#sha256=${sha256}` : ''}`;
    return `<a href="${href}">${offer.filename}</a><br/>\n`;
  });
  return `<!DOCTYPE html>\n<html><body>\n${links.join('')}</body></html>\n`;
}

/** Undefined unless the header asks for one range of bytes; HTTP lets a server ignore any other. */
function rangeOf(header: string | undefined, size: number): { start: number; end: number } | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(header ?? '') ?? [];
  if (first) return { start: Number(first), end: Math.min(last ? Number(last) : size, size - 1) };
  return last ? { start: Math.max(0, size - Number(last)), end: size - 1 } : undefined;
}

async function sendFile(request: IncomingMessage, response: ServerResponse, path: string): Promise<void> {
  const { size } = statSync(path);
  const range = rangeOf(request.headers.range, size);
  const { start, end } = range ?? { start: 0, end: size - 1 };
  if (start > end) return void response.writeHead(416, { 'content-range': `bytes */${size}` }).end();
  response.writeHead(range ? 206 : 200, {
    'content-type': 'application/octet-stream',
    'content-length': end - start + 1,
    'accept-ranges': 'bytes',
    ...(range && { 'content-range': `bytes ${start}-${end}/${size}` }),
  });
  if (request.method === 'HEAD') response.end();
  else await pipeline(createReadStream(path, { start, end, highWaterMark: 1 << 20 }), response);
}

async function route(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const path = request.url?.split('?', 1)[0]?.replace(/%2B/gi, '+') ?? '';
  if (path === '/') return sendText(response, 200, GREETING);
  const [, variant = '', project = '', filename] = ROUTE.exec(path) ?? [];
  const offers = await offersOf(variant, project);
  const offer = offers.find((each) => each.filename === filename);
  if (offer) return sendFile(request, response, await wheelFile(offer));
  if (filename || !offers.length) return sendText(response, 404, 'not found\n');
  sendText(response, 200, pageOf(`/whl/${variant}/${project}`, offers), 'text/html');
}

/** Answers as PyTorch's index does under /whl: PEP 503 pages with no upload times, and the wheels that they link. */
export function respond(request: IncomingMessage, response: ServerResponse): void {
  route(request, response).catch((error: unknown) => {
    if (response.headersSent) return void response.destroy();
    console.error(`testbed: ${request.url}: ${messageOf(error)}`);
    sendText(response, 502, `${messageOf(error)}\n`);
  });
}
