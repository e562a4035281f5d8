import { beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { docker, ENGINE, tryDocker } from '../../scripts/testbed/engine.js';
import { connect } from '../../src/docker/connect.js';
import { builtinMatrix as matrix } from '../../src/matrix/builtin.js';
import { prove } from '../../src/smoke/prove.js';
import { stepsWith } from '../smoke/support.js';
import { folderWith } from '../support/cli.js';
import { describeWith } from '../support/needs.js';
import { BUILD_TIMEOUT_MS, exampleImage } from './example.js';

describeWith('a private engine (CUDAFIT_TEST_ENGINE)', ENGINE, 'prove', () => {
  let example = '';
  beforeAll(async () => {
    example = await exampleImage();
  }, BUILD_TIMEOUT_MS);

  /** Proves the example with these files laid over its own, and more instructions. */
  async function proveWith(files: Record<string, string> = {}, instructions = '') {
    const image = `cudafit-test/proved:${Math.random().toString(36).slice(2)}`;
    const Dockerfile = `FROM ${example}\nUSER root\nCOPY . .\n${instructions}\n`;
    await docker(['build', '--network', 'none', '--tag', image, folderWith({ ...files, Dockerfile })]);
    onTestFinished(async () => void (await tryDocker(['rmi', image])));
    vi.stubEnv('DOCKER_HOST', ENGINE);
    return prove({ engine: await connect(), image, matrix });
  }

  it('falls back on the CPU, and passes with the entry point in the label', async () => {
    const { result, failures } = await proveWith();
    expect([result.status, result.gpuTested, failures]).toEqual(['passed', false, []]);
    expect(stepsWith('passed', result)).toEqual(expect.arrayContaining(['import scale_cuda', 'imports of demo.py']));
    expect(result.findings.filter(({ severity }) => severity === 'error')).toEqual([]);
  });

  it('fails where the main script cannot start, and lists optional failures too', async () => {
    const { result, failures } = await proveWith(
      { 'demo.py': 'import torch\nfrom torch._six import inf\n', 'ui.py': 'import gradio' },
      'LABEL cudafit.entry-points=script=demo.py,script=ui.py+optional',
    );
    expect([result.status, stepsWith('failed', result)]).toEqual(['failed', ['imports of demo.py']]);
    expect(failures).toMatchObject([
      { failure: { provider: 'torch', statement: 'from torch._six import inf', place: 'demo.py:2' } },
      { entry: { optional: true }, failure: { missingModule: 'gradio' }, output: expect.stringContaining('ui.py') },
    ]);
  });

  it('does not pass where the main script is not in the image', async () => {
    const { result } = await proveWith({}, 'RUN rm demo.py');
    expect([result.status, result.reason]).toEqual(['not-run', expect.stringContaining('demo.py is not in')]);
  });

  it.each([
    [
      'torch',
      'typing_extensions',
      { missingModule: 'typing_extensions', packages: ['torch'], statement: 'import torch' },
    ],
    ['scale_cuda', 'scale_cuda', { missingModule: 'scale_cuda' }],
  ])('says why %s does not import', async (target, removed, failure) => {
    const { result, failures } = await proveWith(
      {},
      `RUN rm -rf /opt/venv/lib/python*/site-packages/${removed}* ${removed}*.so`,
    );
    expect(result.status).toBe('failed');
    expect(failures[0]).toMatchObject({ entry: { kind: 'module', target }, failure });
  });
});
