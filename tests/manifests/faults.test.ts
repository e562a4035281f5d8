import { describe, expect, it } from 'vitest';
import { holdsUnreadPython } from '../../src/project/is-project.js';
import { outcomeOf } from '../../src/project/python/conditions.js';
import { cudafit, folderWith } from '../support/cli.js';
import { boundsOn, read, requirementsOf } from './support.js';

const setupReading = (path, more = '') => `from setuptools import setup
import os, sys
from torch.utils.cpp_extension import CUDAExtension
def get_requirements(filename='requirements.txt'):
    with open(${path}) as f:
        return [line.strip() for line in f.readlines()]
modules = []
${more}
setup(name='restorer', install_requires=get_requirements(), ext_modules=modules)
`;

describe('a setup.py', () => {
  it('does not take a missing list for a package', async () => {
    const project = await read({ 'setup.py': setupReading('filename') });
    expect(requirementsOf(project)).toEqual([]);
    expect(project.findings).toContainEqual(
      expect.objectContaining({
        file: 'setup.py',
        message: expect.stringContaining('requirements.txt, which was not'),
      }),
    );
  });

  it.each([
    ["setup(name='a,\n  install_requires=['einops'])", /a quote is never closed/],
    ['setup(name="a", long_description="""text)', /a quote is never closed/],
    ["setup(name='a',\n  install_requires=['einops']", /"\(" is never closed/],
  ])('is refused where Python would refuse it: %s', async (call, message) => {
    await expect(read({ 'setup.py': `from setuptools import setup\n${call}\n` })).rejects.toMatchObject({
      message: expect.stringMatching(message),
      place: { file: 'setup.py', line: 2 },
    });
  });

  it('may hold quotes and brackets in comments and strings', async () => {
    const text = `# it's (\n"""don't "x" ["""\nfrom setuptools import setup\nsetup(url='', a="\\"(", install_requires=['einops'])`;
    expect(requirementsOf(await read({ 'setup.py': text }))).toEqual(['einops']);
  });
});

describe('a setup.py that the README runs from another folder', () => {
  const gated = "if '--cuda_ext' in sys.argv:\n    modules = [CUDAExtension('restorer.ops', ['ops.cu'])]";
  const project = (command, more = '', path = "os.path.join('.', filename)") => ({
    'README.md': `\`\`\`\ngit clone https://example.com/me/tool\ncd tool\n${command}\n\`\`\``,
    'requirements.txt': 'einops',
    'restorer/requirements.txt': 'lmdb',
    'restorer/__init__.py': '',
    'restorer/ops.cu': '',
    'restorer/setup.py': setupReading(path, more),
    'infer.py': 'import restorer',
  });
  const develop = 'python restorer/setup.py develop';

  it('is run there, and reads its list there', async () => {
    const found = await read(project(develop, gated));
    expect(found.dependencies.localPackages).toMatchObject([{ path: 'restorer', runFrom: '.' }]);
    expect(new Set(requirementsOf(found))).toEqual(new Set(['einops']));
  });

  it('reads a list that it finds through __file__ beside itself', async () => {
    const found = await read(project(develop, gated, 'os.path.join(os.path.dirname(__file__), filename)'));
    expect(requirementsOf(found)).toEqual(['einops', 'lmdb']);
  });

  it('compiles only if the README or the user asks for that', async () => {
    expect((await read(project(develop, gated))).needs.nvccToBuild).toBe(false);
    for (const found of [
      await read(project(`${develop} --cuda_ext`, gated)),
      await read(project(develop, gated), { extension: ['restorer'] }),
    ]) {
      expect(found.sources.extensions).toMatchObject([{ path: 'restorer', built: true, runFrom: '.' }]);
      expect(found.dependencies.localPackages).toEqual([]);
    }
  });

  it('is run in its own folder where the README goes there', async () => {
    const found = await read(project('cd restorer && python ./setup.py develop', gated));
    expect(found.sources.extensions.map(({ runFrom }) => runFrom)).toEqual([undefined]);
  });
});

describe('a mistyped manifest', () => {
  it.each(['Dependencies', 'dependancies', 'packages'])('is refused for the key %s', async (key) => {
    await expect(read({ 'environment.yml': `channels: [defaults]\n${key}:\n  - numpy\n` })).rejects.toMatchObject({
      message: expect.stringContaining(`conda ignores "${key}"`),
      place: { line: 2 },
    });
  });

  it.each(['tqdm\n\ufeffeinops>=0.6', 'tqdm\neinops> =0.6', 'tqdm\neinops>=0. 6', 'tqdm\neinops>=0.6,'])(
    'is read, and kept from pip: %j',
    async (text) => {
      const project = await read({ 'requirements.txt': text });
      expect(requirementsOf(project)).toEqual(['tqdm', 'einops>=0.6']);
      expect(project.dependencies.installer).toBeUndefined();
    },
  );

  it('goes to pip with a leading BOM and the spaces that pip takes', async () => {
    const project = await read({ 'requirements.txt': '\ufeffeinops >= 0.6 , < 1' });
    expect(project.dependencies.installer?.files).toEqual(['requirements.txt']);
  });

  it.each([
    ['base.txt', /write -r/],
    ['einops==0.6 1', /is not a requirement/],
  ])('is refused for %s', async (line, message) => {
    await expect(read({ 'requirements.txt': line })).rejects.toThrow(message);
  });

  it("is found where the README's command lacks its -r", async () => {
    const project = await read({ 'README.md': '```\npip install lib/all.txt\n```', 'lib/all.txt': 'einops' });
    expect(requirementsOf(project)).toEqual(['einops']);
  });
});

describe('a name of another system', () => {
  it.each([
    ['install_swin.sh', ['==1.13.1']],
    ['setup_machine.sh', ['==1.13.1']],
    ['install_win.sh', []],
    ['setup-macOS.sh', []],
    ['install_rocm5.sh', []],
    ['cpu_install.sh', []],
  ])('is matched as a word in %s', async (name, hints) => {
    expect(boundsOn('torch', (await read({ [name]: 'pip install torch==1.13.1' })).hints)).toEqual(hints);
  });

  it.each([
    ["platform.machine() == 'x86_64'", undefined],
    ['is_windowed', undefined],
    ["sys.platform == 'darwin'", false],
    ["sys.platform == 'win32'", false],
    ['IS_WINDOWS', false],
    ['not is_rocm_pytorch', true],
  ])('is matched as a word in `if %s`', (test, outcome) => {
    expect(outcomeOf(test)).toBe(outcome);
  });
});

describe('a folder that is not named', () => {
  it('is known to hold unread code only where it is no project', () => {
    const verdicts = [
      { 'train.py': '' },
      { 'tools/a.ipynb': '' },
      { 'train.py': '', 'requirements.txt': '' },
      { 'notes.txt': '' },
    ].map((files) => holdsUnreadPython(folderWith(files)));
    expect(verdicts).toEqual([true, true, false, false]);
  });

  it('is read when -r names a file in it', async () => {
    const cwd = folderWith({ 'mine.txt': 'torch==2.1.2' });
    const { stdout } = await cudafit(['recommend', '--gpu', 'A100', '-r', 'mine.txt', '--json'], { cwd });
    expect(JSON.parse(stdout).plan.torch.version).toBe('2.1.2');
  });
});
