import { createHash } from 'node:crypto';
import { closeSync, openSync, readSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { type Entry, fromFdPromise, type ZipFile } from 'yauzl';
import { withoutLocalTag } from '../../../src/model/version.js';
import { type Archs, archFlagsLine } from '../arch-flags.js';
import { storedMember, zipOf } from './zip-writer.js';

const CHUNK_BYTES = 4 << 20;
const LOCAL_HEADER = { bytes: 30, nameLengthAt: 26, extraLengthAt: 28 };

function read(file: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  if (readSync(file, bytes, 0, length, position) !== length) throw new Error('the wheel is cut short');
  return bytes;
}

function* compressedBytes(file: number, { relativeOffsetOfLocalHeader: offset, compressedSize }: Entry) {
  const header = read(file, offset, LOCAL_HEADER.bytes);
  const start =
    offset +
    header.length +
    header.readUInt16LE(LOCAL_HEADER.nameLengthAt) +
    header.readUInt16LE(LOCAL_HEADER.extraLengthAt);
  for (let done = 0; done < compressedSize; done += CHUNK_BYTES) {
    yield read(file, start + done, Math.min(CHUNK_BYTES, compressedSize - done));
  }
}

/** A companion's pin takes the local tag too, so that only the same variant's torch satisfies it. */
function relabelMetadata(metadata: string, version: string): string {
  const localTag = version.slice(withoutLocalTag(version).length);
  return metadata
    .replace(/^Version: \S+/m, `Version: ${version}`)
    .replace(/^(Requires-Dist: torch *\(?== *\d+(?:\.\w+)*)(?:\+[\w.]+)?/gm, `$1${localTag}`);
}

/** The names of the dist-info and data folders hold the version. */
function relabelPath(path: string, version: string): string {
  return path.replace(/^("?\w+)-[^/,]+\.(dist-info|data)\//, `$1-${version}.$2/`);
}

function relabelRecord(record: string, version: string, contents: ReadonlyMap<Entry, Buffer>): string {
  const changed = new Map([...contents].map(([{ fileName }, content]) => [fileName, content]));
  return record.replace(/^([^,\n]+),.*$/gm, (line, path: string) => {
    const content = changed.get(path);
    const digest = content && createHash('sha256').update(content).digest('base64url');
    return relabelPath(content ? `${path},sha256=${digest},${content.length}` : line, version);
  });
}

/** In `name`, the dist-info folder is called just `dist-info`. */
async function readMember(zip: ZipFile, entries: readonly Entry[], name: string) {
  const entry = entries.find(({ fileName }) => fileName.replace(/^[^/]+\.(?=dist-info\/)/, '') === name);
  if (!entry) throw new Error(`the wheel has no ${name}`);
  return { entry, text: (await buffer(await zip.openReadStreamPromise(entry))).toString() };
}

/** The bytes of a wheel under another version. The members that do not change are copied still compressed. */
export async function* relabelled(wheel: string, version: string, archs?: Archs): AsyncGenerator<Buffer> {
  const file = openSync(wheel, 'r');
  try {
    const zip = await fromFdPromise(file, { autoClose: false });
    const entries: Entry[] = [];
    for await (const entry of zip.eachEntry()) entries.push(entry);
    const metadata = await readMember(zip, entries, 'dist-info/METADATA');
    const contents = new Map([[metadata.entry, Buffer.from(relabelMetadata(metadata.text, version))]]);
    if (archs) {
      const init = await readMember(zip, entries, 'torch/__init__.py');
      contents.set(init.entry, Buffer.from(`${init.text}\n${archFlagsLine(archs)}\n`));
    }
    const record = await readMember(zip, entries, 'dist-info/RECORD');
    contents.set(record.entry, Buffer.from(relabelRecord(record.text, version, contents)));
    yield* zipOf(
      entries.map((entry) => {
        const fileName = relabelPath(entry.fileName, version);
        const content = contents.get(entry);
        return content
          ? storedMember(entry, fileName, content)
          : { ...entry, fileName, bytes: compressedBytes(file, entry) };
      }),
    );
  } finally {
    closeSync(file);
  }
}
