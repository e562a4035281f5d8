import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { lint } from '../../src/lint/lint.js';
import { formatLock } from '../../src/lock/file.js';
import { builtinMatrix as matrix } from '../../src/matrix/builtin.js';
import { LOCK_FILE, type LockedPackage } from '../../src/model/lock.js';
import { choiceOf } from '../../src/model/plan.js';
import { readProject } from '../../src/project/read-project.js';
import { render } from '../../src/render/render.js';
import { resolve } from '../../src/resolve/resolve.js';
import { folderWith } from '../support/cli.js';

const hashes = ['a'.repeat(64), 'b'.repeat(64)];
const CLIP = `git+https://example.com/a/clip.git@${'c'.repeat(40)}`;

/** A project's Dockerfile that installs from a lock, and a way to lint it beside that lock or an edited one. */
async function lockedProject(torch: string, vision: string, python: string) {
  const packages: LockedPackage[] = [
    { name: 'torch', section: 'torch', version: torch, hashes },
    { name: 'torchvision', section: 'companions', version: vision, hashes },
    { name: 'numpy', section: 'wheels', version: '1.21.6', hashes },
    { name: 'easydict', section: 'sources', version: '1.9', hashes },
    { name: 'clip', section: 'repositories', url: CLIP, hashes: [] },
    { name: 'causal-conv1d', section: 'separate', version: '1.1.1', hashes },
  ];
  const context = folderWith({ 'requirements.txt': `torch==${torch}\ntorchvision\neasydict\ncausal-conv1d\n${CLIP}` });
  const options = { gpu: ['A100'], python, asOf: '2024-01-10' };
  const lock = { packages, cutoff: { date: options.asOf, exceptions: {} }, buildConstraints: ['cython<3'] };
  const { plan } = resolve({ options, project: await readProject(context, options, matrix), lock }, matrix);
  const lintWith = (edit = (text: string) => text) => {
    writeFileSync(
      join(context, LOCK_FILE),
      edit(formatLock({ ...lock, inputs: '', chosen: choiceOf(plan), repairs: [] })),
    );
    return lint({ text: render(plan), context, gpu: options.gpu });
  };
  return { plan, lintWith };
}

it.each([
  ['2.1.2', '0.16.2', '3.10'],
  ['2.1.2+cu118', '0.16.2+cu118', '3.10'],
  ['1.13.1+cu116', '0.14.1+cu116', '3.7'],
])('finds nothing in a Dockerfile that installs torch %s from its lock', async (torch, vision, python) => {
  const { plan, lintWith } = await lockedProject(torch, vision, python);
  expect(await lintWith(), render(plan)).toMatchObject({ findings: [], image: { torch: plan.torch, python } });
});

it('judges what each section of the lock holds', async () => {
  const { lintWith } = await lockedProject('2.1.2', '0.16.2', '3.10');
  const { findings } = await lintWith((text) => text.replace('numpy==1.21.6', 'numpy==2.0.2'));
  expect(findings).toMatchObject([{ severity: 'error', code: expect.stringContaining('numpy') }]);
});
