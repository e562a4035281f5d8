import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** The index that pip's variables or files put in place of PyPI, if any. */
export async function configuredPipIndex(): Promise<string | undefined> {
  const { stdout } = await promisify(execFile)('pip', ['config', 'list']);
  return [':env:', 'install', 'global']
    .map((section) => new RegExp(`^${section}\\.index-url='(.+)'$`, 'm').exec(stdout)?.[1])
    .find(Boolean);
}
