import { expect, it } from 'vitest';
import { builtinMatrix as matrix } from '../../src/matrix/builtin.js';
import { render } from '../../src/render/render.js';
import { resolve } from '../../src/resolve/resolve.js';
import { read } from '../manifests/support.js';

const options = { gpu: ['A100'], asOf: '2023-06-01' };
const locked = (name, section, version) => ({ name, section, version, hashes: [] });

async function planWith(requirements: string, packages, cutoff = { date: options.asOf, exceptions: {} }) {
  const project = await read(
    {
      'requirements.txt': `torch==2.0.1\n${requirements}`,
      'setup.py': 'from setuptools import setup\nsetup(name="app", packages=["app"])\n',
      'app/__init__.py': '',
    },
    options,
  );
  const lock = { packages: [locked('torch', 'torch', '2.0.1'), ...packages], cutoff, buildConstraints: [] };
  const { plan, findings } = resolve({ options, project, lock }, matrix);
  return { dockerfile: render(plan), findings };
}

it('builds source releases with the tools of the date, but warns and uses no date where the index gave none', async () => {
  const packages = [locked('fire', 'sources', '0.5.0')];
  expect((await planWith('fire', packages)).dockerfile).toContain(
    '--exclude-newer 2023-06-01 -r /opt/lock/sources.txt',
  );
  const { dockerfile, findings } = await planWith('fire', packages, null);
  expect(dockerfile).not.toContain('--exclude-newer');
  expect(findings[0]).toMatchObject({ code: 'index-has-no-dates', severity: 'warning' });
});

it('warns where a pinned package gave way to another that installs the same files', async () => {
  const { findings } = await planWith('opencv-python==4.7.0.72\nopencv-contrib-python', [
    locked('opencv-contrib-python', 'wheels', '4.7.0.72'),
  ]);
  expect(findings[0]).toMatchObject({
    severity: 'warning',
    line: 2,
    message: expect.stringContaining('opencv-contrib-python installs the same files'),
  });
});

it.each([
  ['59.8.0', 'python setup.py develop --no-deps'],
  ['67.8.0', 'uv pip install --no-build-isolation --no-deps -e .'],
])("installs the project's own package as the locked setuptools %s can", async (version, command) => {
  expect((await planWith('', [locked('setuptools', 'wheels', version)])).dockerfile).toContain(`RUN ${command}`);
});
