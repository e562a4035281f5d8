import { expect, it } from 'vitest';
import { builtinMatrix as matrix } from '../../src/matrix/builtin.js';
import { render } from '../../src/render/render.js';
import { resolve } from '../../src/resolve/resolve.js';
import { read } from '../manifests/support.js';

const FILES = { 'requirements.txt': 'torch\neinops==0.6.1\nold-lib\n', 'README.md': '    sudo apt install espeak\n' };

async function repairedBy(change) {
  const repairs = change ? [{ problem: 'it failed', change }] : [];
  const { plan, findings } = resolve({ options: { gpu: ['A100'] }, project: await read(FILES), repairs }, matrix);
  return { dockerfile: render(plan), findings };
}

it.each([
  [{ kind: 'add', name: 'termcolor', specifier: '' }, /uv pip install .*termcolor/],
  [{ kind: 'conda', name: 'ruamel_yaml' }, /micromamba install .*conda-forge::ruamel_yaml/],
  [{ kind: 'bound', name: 'old-lib', specifier: '<2' }, /'old-lib<2'/],
  [{ kind: 'unisolate', name: 'old-lib', tools: ['cython'] }, /cython[\s\S]*--no-build-isolation --no-deps old-lib/],
  [{ kind: 'apt', build: ['libyaml-dev'], run: ['sox'] }, /libyaml-dev sox/],
  [{ kind: 'date', asOf: '2026-06-01' }, /--exclude-newer 2026-06-01/],
  [{ kind: 'torch', specifier: '<2.1' }, /torch==2\.0\.1/],
])('carries %j into the Dockerfile', async (change, shown) => {
  expect((await repairedBy(undefined)).dockerfile).not.toMatch(shown);
  expect((await repairedBy(change)).dockerfile).toMatch(shown);
});

it.each([
  [{ kind: 'drop', name: 'old-lib' }, /old-lib|-r requirements\.txt/],
  [{ kind: 'drop-apt', name: 'espeak' }, /espeak/],
])('leaves out what %j names', async (change, shown) => {
  expect((await repairedBy(undefined)).dockerfile).toMatch(shown);
  expect((await repairedBy(change)).dockerfile).not.toMatch(shown);
});

it("warns at the pin's line when a bound replaces it", async () => {
  const { dockerfile, findings } = await repairedBy({ kind: 'bound', name: 'einops', specifier: '<0.5' });
  expect(dockerfile).not.toMatch(/einops==0\.6\.1|-r requirements\.txt/);
  expect(findings[0]).toMatchObject({
    severity: 'warning',
    file: 'requirements.txt',
    line: 2,
    message: expect.stringContaining('it failed'),
  });
});
