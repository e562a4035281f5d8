import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';

const TIME_LIMIT_MS = 10_000;

export function isInRepository(folder: string): boolean {
  return existsSync(join(folder, '.git')) || (dirname(folder) !== folder && isInRepository(dirname(folder)));
}

/**
 * The day, in UTC, of the last commit that changed one of these files, or else any Python file.
 * Empty where none is committed, and undefined where git fails.
 */
export function lastChange(folder: string, files: readonly string[]): string | undefined {
  const paths = files.length > 0 ? files.map((file) => `:(literal)${file}`) : ['*.py'];
  // Unlike `git log`, rev-list starts no program that a repository's settings name, and these keep it off the network.
  const env = {
    ...process.env,
    GIT_NO_LAZY_FETCH: '1',
    GIT_ALLOW_PROTOCOL: '',
    GIT_DIR: undefined,
    GIT_WORK_TREE: undefined,
  };
  const args = ['-C', folder, 'rev-list', '--max-count=1', '--timestamp', '--ignore-missing', 'HEAD', '--', ...paths];
  const { status, stdout } = spawnSync('git', args, {
    env,
    timeout: TIME_LIMIT_MS,
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  if (status !== 0) return undefined;
  const day = new Date(Number.parseInt(stdout, 10) * 1000);
  return Number.isNaN(day.getTime()) ? '' : day.toISOString().slice(0, 10);
}
