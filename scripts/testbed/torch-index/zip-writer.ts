import { crc32 } from 'node:zlib';
import type { Entry } from 'yauzl';

/** A member whose bytes are already in the form that the archive stores. */
export interface Member
  extends Pick<
    Entry,
    | 'fileName'
    | 'versionMadeBy'
    | 'compressionMethod'
    | 'lastModFileTime'
    | 'lastModFileDate'
    | 'crc32'
    | 'compressedSize'
    | 'uncompressedSize'
    | 'externalFileAttributes'
  > {
  bytes: Iterable<Buffer> | AsyncIterable<Buffer>;
}

const SIGNATURE = { local: 0x04034b50, central: 0x02014b50, end: 0x06054b50 };
const VERSION_NEEDED = 20;
const UTF8_NAMES = 0x800;
const STORED = 0;

/** Throws for a value that does not fit, as in an archive of over 4 GB, which would need ZIP64. */
function integers(width: 2 | 4, ...values: number[]): Buffer {
  const buffer = Buffer.alloc(width * values.length);
  for (const [index, value] of values.entries()) buffer.writeUIntLE(value, index * width, width);
  return buffer;
}

/** A member with new content. It is not compressed, so its bytes do not depend on the version of zlib. */
export function storedMember(like: Entry, fileName: string, content: Buffer): Member {
  const sizes = { compressedSize: content.length, uncompressedSize: content.length };
  return { ...like, ...sizes, fileName, compressionMethod: STORED, crc32: crc32(content), bytes: [content] };
}

/** The bytes of a ZIP archive. yazl cannot be used, because it takes no data that is compressed already. */
export async function* zipOf(members: readonly Member[]): AsyncGenerator<Buffer> {
  const records: Buffer[] = [];
  let offset = 0;
  for (const member of members) {
    const name = Buffer.from(member.fileName);
    const fields = Buffer.concat([
      integers(2, VERSION_NEEDED, UTF8_NAMES, member.compressionMethod, member.lastModFileTime, member.lastModFileDate),
      integers(4, member.crc32, member.compressedSize, member.uncompressedSize),
      integers(2, name.length, 0),
    ]);
    const header = Buffer.concat([integers(4, SIGNATURE.local), fields, name]);
    yield header;
    yield* member.bytes;
    records.push(integers(4, SIGNATURE.central), integers(2, member.versionMadeBy), fields, integers(2, 0, 0, 0));
    records.push(integers(4, member.externalFileAttributes, offset), name);
    offset += header.length + member.compressedSize;
  }
  const directory = Buffer.concat(records);
  yield directory;
  yield Buffer.concat([
    integers(4, SIGNATURE.end),
    integers(2, 0, 0, members.length, members.length),
    integers(4, directory.length, offset),
    integers(2, 0),
  ]);
}
