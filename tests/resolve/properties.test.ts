import fc from 'fast-check';
import { parse } from 'shell-quote';
import { expect, it } from 'vitest';
import { builtinMatrix as matrix } from '../../src/matrix/builtin.js';
import { resolve } from '../../src/resolve/resolve.js';
import { anyOptions } from '../support/requests.js';

// These judge a plan from the matrix's rows alone, sharing no code with the rules.
const numbers = (version) => version.match(/\d+/g).map(Number);
const atLeast = (a, b) => a.localeCompare(b, 'en', { numeric: true }) >= 0;
const JETSONS = ['3.2', '5.3', '6.2', '7.2', '8.7', '11.0'];

function serves(arch, gpu, cuda) {
  if (arch === gpu) return true;
  if (JETSONS.includes(arch) || (JETSONS.includes(gpu) && !(gpu === '8.7' && atLeast(cuda, '13.2')))) return false;
  return !arch.endsWith('a') && numbers(arch)[0] === numbers(gpu)[0] && numbers(arch)[1] < numbers(gpu)[1];
}

function expectWorkable(plan, options) {
  const { version, cuda } = plan.torch;
  if (cuda === null) return expect(plan.image).toBe(`python:${plan.python}-slim-bookworm`);
  const tag = matrix.pytorchImages.find((row) => plan.image.endsWith(`:${row.tag}`));
  const installs = plan.recipe.steps.some((step) =>
    step.actions.some(({ packages = [] }) => packages.some((each) => each.startsWith('torch=='))),
  );
  const build = installs
    ? matrix.torchBuilds.find((row) => row.torch === version && row.cuda === cuda && row.platform === plan.platform)
    : tag;
  expect(build).toMatchObject({ torch: version, cuda });
  expect(build.pythons ?? [build.python]).toContain(plan.python);
  expect(tag?.cuda ?? /:(\d+\.\d+)/.exec(plan.image)[1]).toBe(cuda);

  const toolkit = matrix.cudaToolkits.find((row) => row.cuda === cuda);
  const archs = plan.archList.replace(/\+PTX$/, '').split(';');
  for (const { computeCapability } of plan.gpus) {
    expect(build.sass.some((arch) => serves(arch, computeCapability, cuda))).toBe(true);
    expect(archs.some((arch) => serves(arch, computeCapability, cuda))).toBe(true);
  }
  if (/^\d{3}\./.test(options.driver))
    expect(atLeast(options.driver, toolkit.minorCompatDriver ?? toolkit.minDriver)).toBe(true);
  if (!options.nvcc) return;
  expect(plan.runtimeImage).toContain('devel');
  expect(toolkit.archs).toEqual(expect.arrayContaining(archs));
}

function optionsIn(command) {
  const words = parse(command).slice(2);
  const entries = words.flatMap((word, i) =>
    word.startsWith('--') ? [[word.slice(2), (words[i + 1] ?? '--').startsWith('--') || words[i + 1]]] : [],
  );
  const options = Object.fromEntries(entries);
  return { ...options, gpu: options.gpu && [options.gpu] };
}

it('gives a plan that runs on every target, or a refusal whose every alternative does', () => {
  const seen = { plans: 0, refusals: 0 };
  fc.assert(
    fc.property(anyOptions, (options) => {
      const { plan, alternatives, findings } = resolve({ options }, matrix);
      expect(findings.some(({ severity }) => severity === 'error')).toBe(plan === null);
      seen[plan ? 'plans' : 'refusals']++;
      if (plan) return void expectWorkable(plan, options);
      expect(alternatives).not.toEqual([]);
      for (const alternative of alternatives) {
        const pasted = optionsIn(alternative.command);
        expect(resolve({ options: pasted }, matrix).plan).toEqual(alternative.plan);
        expectWorkable(alternative.plan, pasted);
      }
    }),
    { seed: 20261225, numRuns: 1500 },
  );
  expect(Math.min(seen.plans, seen.refusals)).toBeGreaterThan(200);
});

it('keeps its own earlier choice', () => {
  fc.assert(
    fc.property(anyOptions, (options) => {
      const { plan } = resolve({ options }, matrix);
      fc.pre(plan !== null);
      const keep = { torch: plan.torch.version, cuda: plan.torch.cuda, python: plan.python, image: plan.image };
      const hints = [{ subject: 'torch', specifier: '==1.9.*', origin: { label: 'README' } }];
      expect(resolve({ options, keep, hints }, matrix).plan.recipe).toEqual(plan.recipe);
    }),
    { seed: 7, numRuns: 200 },
  );
});
