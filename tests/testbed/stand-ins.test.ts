import { expect, it } from 'vitest';
import { standInFor } from '../../scripts/testbed/stand-ins.js';

it('has the libraries of CUDA 10, and no compiler', () => {
  expect(standInFor('nvidia/cuda:10.1-base-ubuntu18.04')?.args).toMatchObject({ TOOLKIT: '10.1', CUDA_FILES: 'old' });
  expect(() => standInFor('nvidia/cuda:10.1-devel-ubuntu18.04')).toThrow('no nvcc of CUDA 10');
});

it("puts PyPI's wheel in a pytorch/pytorch tag of another CUDA version", () => {
  const standIn = standInFor('pytorch/pytorch:1.12.1-cuda11.3-cudnn8-runtime');
  expect(standIn?.args.REQUIREMENTS).toMatch(/^torch==1\.12\.1 .*torchvision==0\.13\.1 /);
});
