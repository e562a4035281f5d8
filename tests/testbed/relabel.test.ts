import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import { standInFor } from '../../scripts/testbed/stand-ins.js';
import { relabelled } from '../../scripts/testbed/torch-index/relabel.js';
import { folderWith } from '../support/cli.js';

const python = (cwd: string, ...args: string[]) => execFileSync('python3', args, { cwd, encoding: 'utf8' }).trim();

/** Relabels a tiny wheel named torch, and gives the folder that it is unpacked in. */
async function unpackedWith(binding: string) {
  const source = folderWith({
    'torch/__init__.py': 'from . import _C',
    'torch/_C.py': binding,
    'torch-1.0.dist-info/METADATA': 'Name: torch\nVersion: 1.0\n',
    'torch-1.0.dist-info/RECORD': 'torch/__init__.py,sha256=old,16\ntorch-1.0.dist-info/RECORD,,\n',
  });
  python(source, '-m', 'zipfile', '--create', 'old.whl', 'torch', 'torch-1.0.dist-info');
  const folder = folderWith();
  const archs = { sass: ['3.7', '8.6'], ptx: ['8.6'] };
  writeFileSync(join(folder, 'new.whl'), await buffer(relabelled(join(source, 'old.whl'), '1.0+cu113', archs)));
  python(folder, '-m', 'zipfile', '--extract', 'new.whl', '.');
  return folder;
}

it("makes torch state its variant's archs, with a true RECORD", async () => {
  const folder = await unpackedWith('def _cuda_getArchFlags(): return "sm_37"');
  expect(python(folder, '-c', 'import torch; print(torch._C._cuda_getArchFlags())')).toBe('sm_37 sm_86 compute_86');
  const init = readFileSync(join(folder, 'torch/__init__.py'));
  expect(readFileSync(join(folder, 'torch-1.0+cu113.dist-info/RECORD'), 'utf8')).toContain(
    `torch/__init__.py,sha256=${createHash('sha256').update(init).digest('base64url')},${init.length}\n`,
  );
});

it('gives no arch list to a torch that is too old to have one', async () => {
  const folder = await unpackedWith('');
  expect(python(folder, '-c', 'import torch; print(hasattr(torch._C, "_cuda_getArchFlags"))')).toBe('False');
});

it("gives a pytorch/pytorch stand-in its tag's archs only where PyPI has another variant", () => {
  expect(standInFor('pytorch/pytorch:1.12.1-cuda11.3-cudnn8-runtime')?.args.ARCH_FLAGS_LINE).toContain('sm_86');
  expect(standInFor('pytorch/pytorch:2.2.2-cuda12.1-cudnn8-runtime')?.args).not.toHaveProperty('ARCH_FLAGS_LINE');
});
