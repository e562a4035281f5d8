import { createHash } from 'node:crypto';
import { createWriteStream, existsSync, readFileSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { watched } from '../../../src/inspect/read/streams.js';
import { download } from '../../refresh/package-index.js';
import type { Offer } from './catalogue.js';
import { relabelled } from './relabel.js';

const cacheFolder = (): string => process.env.CUDAFIT_TEST_INDEX_CACHE || join(tmpdir(), 'cudafit-torch-index');
const pathOf = (offer: Offer): string => join(cacheFolder(), offer.filename);
const isRelabelled = (offer: Offer): boolean => offer.version !== offer.original.version;

/** Known for a wheel that is PyPI's own, and for one that has been made. */
export function knownSha256(offer: Offer): string | undefined {
  if (!isRelabelled(offer)) return offer.original.sha256;
  const file = `${pathOf(offer)}.sha256`;
  return existsSync(file) ? readFileSync(file, 'utf8') : undefined;
}

/** Files enter the cache by a rename, and always with the same bytes, so two processes may make the same wheel at once. */
async function make(offer: Offer, path: string): Promise<void> {
  await mkdir(cacheFolder(), { recursive: true });
  const scratch = await mkdtemp(join(cacheFolder(), 'making-'));
  const [original, wheel, digest] = [join(scratch, 'original'), join(scratch, 'wheel'), join(scratch, 'sha256')];
  try {
    await download(offer.original, original);
    if (!isRelabelled(offer)) return await rename(original, path);
    const hash = createHash('sha256');
    await pipeline(
      watched(relabelled(original, offer.version, offer.archs), (chunk) => hash.update(chunk)),
      createWriteStream(wheel, { highWaterMark: 4 << 20 }),
    );
    await writeFile(digest, hash.digest('hex'));
    await rename(digest, `${path}.sha256`);
    await rename(wheel, path);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

const underWay = new Map<string, Promise<void>>();

/** The path of an offer's wheel, which is made if the cache lacks it. */
export async function wheelFile(offer: Offer): Promise<string> {
  const path = pathOf(offer);
  if (existsSync(path)) return path;
  const making = underWay.get(path) ?? make(offer, path).finally(() => underWay.delete(path));
  underWay.set(path, making);
  await making;
  return path;
}
