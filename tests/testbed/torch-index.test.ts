import { execFile, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { serveTorchIndex, torchIndexUrl } from '../../scripts/testbed/torch-index/server.js';
import { folderWith } from '../support/cli.js';
import { describeWith } from '../support/needs.js';
import { reserveIndexPort } from './ports.js';

const WHEEL = 'torchaudio-0.12.1+cu113-cp39-cp39-manylinux1_x86_64.whl';
const run = promisify(execFile);
const get = (path: string, init?: RequestInit) => fetch(`${torchIndexUrl()}/${path}`, init);
const getWheel = (init?: RequestInit) => get(`cu113/torchaudio/${encodeURIComponent(WHEEL)}`, init);
const bytesOf = async (response: Promise<Response>) => Buffer.from(await (await response).arrayBuffer());
const sha256 = (bytes: Buffer) => createHash('sha256').update(bytes).digest('hex');

function useEmptyCache(): string {
  const folder = folderWith();
  vi.stubEnv('CUDAFIT_TEST_INDEX_CACHE', folder);
  return folder;
}

describeWith('pip', spawnSync('pip', ['--version']).status === 0, "the stand-in for PyTorch's index", () => {
  beforeEach(async () => {
    (await reserveIndexPort()).close();
    return serveTorchIndex();
  });

  it('gives pip a wheel under the local version, with a true RECORD', async () => {
    const cache = useEmptyCache();
    const target = folderWith();
    await run('pip', [
      ...['install', '--no-deps', '--no-cache-dir', '--no-compile', '--target', target, '--python-version', '3.9'],
      ...['--platform', 'manylinux1_x86_64', '--index-url', `${torchIndexUrl()}/cu113`, 'torchaudio==0.12.1+cu113'],
    ]);
    const metadata = readFileSync(join(target, 'torchaudio-0.12.1+cu113.dist-info/METADATA'), 'utf8');
    expect(metadata).toMatch(/^Version: 0\.12\.1\+cu113$/m);
    expect(metadata).toMatch(/^Requires-Dist: torch \(==1\.12\.1\+cu113\)$/m);

    const unpacked = folderWith();
    await run('python3', ['-m', 'zipfile', '--extract', join(cache, WHEEL), unpacked]);
    const record = readFileSync(join(unpacked, 'torchaudio-0.12.1+cu113.dist-info/RECORD'), 'utf8');
    const hashed = [...record.matchAll(/^(.+),sha256=([\w-]+),\d+/gm)];
    expect(hashed.map(([, path]) => path)).toContain('torchaudio-0.12.1+cu113.dist-info/METADATA');
    for (const [, path = '', digest = ''] of hashed) {
      expect(sha256(readFileSync(join(unpacked, path))), path).toBe(Buffer.from(digest, 'base64url').toString('hex'));
    }
  });

  it('makes a wheel only when it is asked for, always the same, and then links its sha256', async () => {
    const cache = useEmptyCache();
    expect(await (await get('cu113/torchaudio/')).text()).toContain(`.whl">${WHEEL}<`);
    expect(readdirSync(cache)).toEqual([]);
    const [first, second] = await Promise.all([bytesOf(getWheel()), bytesOf(getWheel())]);
    expect(await (await get('cu113/torchaudio/')).text()).toContain(`#sha256=${sha256(first)}">${WHEEL}<`);
    useEmptyCache();
    expect([second, await bytesOf(getWheel())].map(sha256)).toEqual([sha256(first), sha256(first)]);
  });

  it('answers HEAD and Range requests', async () => {
    useEmptyCache();
    const head = await getWheel({ method: 'HEAD' });
    const whole = await bytesOf(getWheel());
    expect(head.headers.get('content-length')).toBe(String(whole.length));
    expect(await bytesOf(getWheel({ headers: { range: 'bytes=10-19' } }))).toEqual(whole.subarray(10, 20));
    expect(await bytesOf(getWheel({ headers: { range: 'bytes=-22' } }))).toEqual(whole.subarray(-22));
    expect((await getWheel({ headers: { range: `bytes=${whole.length}-` } })).status).toBe(416);
  });

  it('lists only what the matrix gives a variant', async () => {
    const page = await (await get('cu102/torch/')).text();
    expect(page).toContain('>torch-1.7.1-cp38-');
    expect(page).toContain('>torch-1.12.1+cu102-cp38-');
    expect(page).not.toContain('>torch-1.13');
    expect(await (await get('cpu/torchvision/')).text()).toContain('>torchvision-0.13.1+cpu-cp38-');
    for (const path of ['cu113/numpy/', 'cu999/torch/', 'cu110/torchaudio/', `cpu/torchaudio/${WHEEL}`]) {
      expect((await get(path)).status, path).toBe(404);
    }
  });
});

describe("the stand-in index's port", () => {
  it('is shared, and still answers when the first run ends', async () => {
    (await reserveIndexPort()).close();
    const stopFirst = await serveTorchIndex();
    onTestFinished(await serveTorchIndex());
    stopFirst();
    await vi.waitFor(async () => expect((await get('cpu/numpy/')).status).toBe(404), 10_000);
  });

  it('is not shared with another kind of server', async () => {
    const other = await reserveIndexPort();
    onTestFinished(() => void other.close());
    await expect(serveTorchIndex()).rejects.toThrow('set CUDAFIT_TEST_INDEX_PORT');
  });
});
