import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { generate } from '../../src/api/generate.js';
import { lint } from '../../src/lint/lint.js';
import { folderWith, ROOT } from '../support/cli.js';
import { anyOptions } from '../support/requests.js';
import { EXTENSION } from './support.js';

const gated = `import os, torch
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
os.environ["TORCH_CUDA_ARCH_LIST"] = "3.5;5.0"
modules = [CUDAExtension("ops", ["kernel.cu"])] if torch.cuda.is_available() else []
setup(name="ops", ext_modules=modules, cmdclass={"build_ext": BuildExtension})
`;

const UV_LOCK = `version = 1
[[package]]
name = "app"
version = "1"
source = { virtual = "." }
dependencies = [{ name = "tqdm" }]
[[package]]
name = "tqdm"
version = "4.66.2"
source = { registry = "https://pypi.org/simple" }
`;

const PROJECTS = [
  {},
  { 'requirements.txt': 'torch\ntorchvision\nnumpy\nopencv-python\n' },
  { 'requirements.txt': 'torchaudio\ntorch-scatter\ngit+https://github.com/facebookresearch/detectron2.git\n' },
  { 'requirements.txt': 'xformers\nflash-attn\ndeepspeed\n' },
  { 'environment.yml': 'channels: [pytorch]\ndependencies: [pytorch, ffmpeg, {pip: [tqdm]}]\n' },
  {
    'pyproject.toml': '[project]\nname = "app"\nversion = "1"\ndependencies = ["torch>=1.8"]\n',
    'app/__init__.py': '',
  },
  { 'pyproject.toml': '[project]\nname = "app"\nversion = "1"\ndependencies = ["tqdm"]\n', 'uv.lock': UV_LOCK },
  { ...EXTENSION, 'requirements.txt': 'torch\n./ops\n', 'main.py': 'import ops\n' },
  { ...EXTENSION, 'ops/setup.py': gated, 'main.py': 'import ops\n' },
];

it('finds nothing in what generate writes that generate did not say itself', async () => {
  const folders = [...PROJECTS.map((files) => folderWith(files)), join(ROOT, 'examples/cuda-extension')];
  let plans = 0;
  const anyDay = fc.constantFrom(undefined, '2020-03-02', '2022-12-06', '2025-03-01');
  const property = fc.asyncProperty(anyOptions, anyDay, fc.constantFrom(...folders), async (options, asOf, dir) => {
    const given = Object.fromEntries(Object.entries({ ...options, asOf }).filter(([, value]) => value !== undefined));
    const { plan, dockerfile, findings: told } = await generate({ ...given, dir, output: '-' });
    if (!plan) return;
    plans++;
    const { gpu, driver, cpu } = options;
    const { findings, image } = await lint({
      text: dockerfile,
      context: dir,
      gpu: cpu ? undefined : gpu,
      driver,
      cpu,
    });
    expect(
      findings.filter(({ code }) => !told.some((finding) => finding.code === code)),
      dockerfile,
    ).toEqual([]);
    expect(findings.filter(({ severity }) => severity === 'error')).toEqual([]);
    expect(image, dockerfile).toMatchObject({ base: plan.runtimeImage, torch: plan.torch, python: plan.python });
  });
  await fc.assert(property, { seed: Number(process.env.SEED ?? 2026), numRuns: Number(process.env.RUNS ?? 500) });
  expect(plans).toBeGreaterThan(40);
});
