import { basename, resolve } from 'node:path';

/** A folder's name as an image's: in lower case, with a hyphen for anything else. */
export function imageNameOf(folder: string): string {
  const words = basename(resolve(folder))
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  return words?.join('-').slice(0, 100).replace(/-$/, '') ?? 'app';
}
