import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { commitOn, folderWith, ROOT } from './cli.js';

export const PROJECTS = join(ROOT, 'tests/fixtures/projects');
/** The package holds of the first release, as an overlay. */
export const RELEASED_HOLDS = join(ROOT, 'tests/fixtures/released/overlay');

/** A copy of an example project, with the history and the flags that its case.json gives. */
export function exampleProject(name: string) {
  const { committed, args } = JSON.parse(readFileSync(join(PROJECTS, name, 'case.json'), 'utf8'));
  const folder = join(folderWith(), name);
  cpSync(join(PROJECTS, name, 'project'), folder, { recursive: true });
  if (committed) commitOn(committed, folder);
  return { folder, args };
}
