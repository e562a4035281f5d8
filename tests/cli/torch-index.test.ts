import { expect, it } from 'vitest';
import { generate } from '../../src/api/generate.js';
import { lint } from '../../src/lint/lint.js';
import { cudafit, folderWith } from '../support/cli.js';

const REAL = 'https://download.pytorch.org/whl';
const MIRROR = 'https://mirror.invalid/wheels';

it.each([
  ['torch, and the companions that may follow', 'torch==2.1.2+cu118\ntqdm', {}],
  ['a build with no local tag', 'torch==2.5.1', { gpu: ['GH200'] }],
  ['a CPU build', 'torch==2.4.1\ntorchvision', { gpu: undefined, cpu: true }],
  ["a package from PyTorch's index", 'torch==2.1.2+cu118\nxformers', {}],
  ['a dated install through pip', 'torch==1.10.2+cu113\ntqdm', { python: '3.7', asOf: '2022-02-01' }],
  ["the project's own index", `--extra-index-url ${REAL}/cu118\ntorch==2.1.2+cu118\ntorchtext`, {}],
  ["the project's own page", `-f ${REAL}/torch_stable.html\ntorch==1.9.1+cu111\ntorchtext`, {}],
])("--torch-index replaces PyTorch's host for %s", async (_, requirements, options) => {
  const dir = folderWith({ 'requirements.txt': requirements });
  const request = { dir, gpu: ['A100'], output: '-', ...options };
  const body = (text: string | null) => (text ?? '').replace(/^#.*\n/gm, '').replace(/ \\\n\s*/g, ' ');
  const [plain, mirrored] = [await generate(request), await generate({ ...request, torchIndex: `${MIRROR}/` })];
  expect(body(plain.dockerfile)).toContain(REAL);
  expect(body(mirrored.dockerfile)).toBe(body(plain.dockerfile).replaceAll(REAL, MIRROR));
  // A file that the Dockerfile hands to the installer would bring the host back.
  if (requirements.includes(REAL)) expect(mirrored.dockerfile).not.toContain('-r requirements.txt');
  const { findings } = await lint({ text: mirrored.dockerfile, context: dir });
  expect(findings.filter(({ severity }) => severity !== 'note')).toEqual([]);
});

it.each(['https://me:secret@mirror.invalid/whl', 'https://secret@mirror.invalid/whl'])(
  '--torch-index refuses %s, and does not repeat the login',
  (url) => {
    const { status, stdout, stderr } = cudafit(['generate', '--gpu', 'A100', '--torch-index', url, '-o', '-']);
    expect([status, stdout]).toEqual([2, '']);
    expect(stderr).toContain('--torch-index');
    expect(stderr).not.toContain('secret');
  },
);
