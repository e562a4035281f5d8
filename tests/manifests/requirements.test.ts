import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { builtinMatrix } from '../../src/matrix/builtin.js';
import { looksLikeProject } from '../../src/project/is-project.js';
import { parseRequirement } from '../../src/project/manifests/requirement.js';
import { readProject } from '../../src/project/read-project.js';
import { folderWith } from '../support/cli.js';
import { boundsOn, plan, read, requirementsOf } from './support.js';

describe('one requirement', () => {
  it.each([
    ['Flash_Attn', { name: 'flash-attn', specifier: '' }],
    ['imageio [FFmpeg, pyav] (>= 2.9, <3)', { name: 'imageio', extras: ['ffmpeg', 'pyav'], specifier: '>=2.9,<3' }],
    ['torch==2.1.2+cu118', { specifier: '==2.1.2+cu118' }],
    ['torch>=1.9.*', { specifier: '>=1.9' }],
    ['six;python_version<"3.8"', { name: 'six', marker: 'python_version<"3.8"' }],
    ['clip@git+https://example.com/a/b.git@v1.2', { name: 'clip', url: 'git+https://example.com/a/b.git@v1.2' }],
    ['git+https://example.com/a/b.git#egg=My_Ops&subdirectory=c', { name: 'my-ops' }],
    ['git+https://example.com/a/b.git#subdirectory=libs/simple_knn', { name: 'simple-knn' }],
    ['git://github.com/a/b.git', { name: 'b', url: 'git+https://github.com/a/b.git' }],
    ['https://example.com/ops-1.0%2Bcu118-cp310-cp310-linux_x86_64.whl', { name: 'ops', specifier: '==1.0+cu118' }],
    ['https://example.com/a/tool/archive/main.zip', { name: 'tool' }],
    ['./libs/ops/.[fast]', { path: 'libs/ops', extras: ['fast'] }],
    ['libs\\ops', { path: 'libs/ops' }],
    ['ops @ file:///${PROJECT_ROOT}/libs/ops', { name: 'ops', path: 'libs/ops' }],
  ])('%s', (text, expected) => {
    expect(parseRequirement(text, {})).toMatchObject(expected);
  });
});

describe('requirements files', () => {
  it('follows includes, and takes constraints as bounds that install nothing', async () => {
    const project = await read({
      'requirements.txt': '-r requirements/base.txt\n-c pins.txt\ntqdm\n',
      'requirements/base.txt': '--requirement=core.txt\n',
      'requirements/core.txt': '\n\ntorch>=2\n',
      'pins.txt': 'torch<2.3\neinops==0.7.0\n',
    });
    expect(requirementsOf(project)).toEqual(['torch>=2', 'tqdm']);
    expect(project.constraints).toMatchObject([
      { specifier: '>=2', origin: { file: 'requirements/core.txt', line: 3 } },
      { specifier: '<2.3', origin: { file: 'pins.txt', line: 1 } },
    ]);
  });

  it('gives pip the files themselves, with all that they include', async () => {
    const { installs, copies } = await plan({ 'requirements.txt': '-r base.txt\ntorch==2.2.2\n', 'base.txt': 'tqdm' });
    expect(installs).toEqual(['pip install -r requirements.txt']);
    expect(copies).toEqual(['requirements.txt', 'base.txt']);
  });

  it('names the packages when a flag overrides the pin in the file', async () => {
    const files = { 'requirements.txt': 'torch==1.7.1\ntorchvision==0.8.2\ntqdm>=4\n' };
    const { installs, holds, codes } = await plan(files, { torch: '2.2.2' });
    expect(installs).toEqual(["pip install 'tqdm>=4'"]);
    expect(holds).toContain('torchvision==0.17.2');
    expect(codes).toContain('constraint-overridden');
  });

  it("binds CUDA to a local tag, and keeps PyTorch's index from hiding PyPI", async () => {
    const { torch, installs } = await plan({
      'requirements.txt': '-i https://download.pytorch.org/whl/cu118\ntorch==2.1.2+cu118\ntqdm\n',
    });
    expect(torch).toEqual({ version: '2.1.2', cuda: '11.8' });
    expect(installs).toEqual(['pip install tqdm']);
  });

  it('judges markers for Linux and the chosen Python', async () => {
    const { torch, python, installs } = await plan({
      'requirements.txt': [
        'torch==2.5.1; sys_platform == "darwin"',
        'torch==1.13.1+cu117; python_version < "3.10"',
        'torch==2.2.2+cu121; python_version >= "3.10" and platform_system != "Darwin"',
        'dataclasses; python_version < "3.7"',
        'tomli; python_version < "3.11"',
      ].join('\n'),
    });
    expect([torch?.version, python]).toEqual(['2.2.2', '3.10']);
    expect(installs).toEqual(['pip install tomli']);
  });

  it("prefers most Pythons' pin to an open range for the newest", async () => {
    const torchFor = async (limit: string, options = {}) => {
      const lines = `torch==2.2.2; python_version < "${limit}"\ntorch>=2.6; python_version >= "${limit}"`;
      return (await plan({ 'requirements.txt': lines }, options)).torch?.version;
    };
    expect(await torchFor('3.13')).toBe('2.2.2');
    expect(await torchFor('3.9')).toMatch(/^2\.(?:[6-9]|\d\d)/);
    expect(await torchFor('3.13', { python: '3.13' })).toMatch(/^2\.(?:[6-9]|\d\d)/);
    expect(await torchFor('3.9', { python: '3.8' })).toBe('2.2.2');
  });

  it('takes a later patch as above a bare minor, where no later minor is allowed', async () => {
    const pyproject = '[project]\nname = "a"\nrequires-python = ">3.10,<3.11"\ndependencies = ["torch"]';
    expect((await plan({ 'pyproject.toml': pyproject })).python).toBe('3.10');
  });

  it('does not take the wheels of torch 2.10 for those of 2.1', async () => {
    const lines = 'torch==2.1.2\n-f https://data.pyg.org/whl/torch-2.10.0+cu121.html\ntorch-scatter';
    expect((await plan({ 'requirements.txt': lines })).installs.join()).not.toContain('2.10.0');
  });

  it('keeps hashes checked, or says that it could not', async () => {
    const hash = `--hash=sha256:${'0'.repeat(64)}`;
    const files = {
      'requirements.txt': `torch==2.2.2 \\\n  ${hash}\nsix==1.16.0 \\\n  ${hash}\n`,
      'a.py': 'import tqdm',
    };
    expect((await plan(files)).installs).toEqual(['pip install --no-deps -r requirements.txt', 'pip install tqdm']);
    expect((await plan(files, { torch: '2.3' })).codes).toContain('hashes-not-checked');
  });

  it("leaves out what only the author's machine had", async () => {
    const frozen = [
      'torch==2.1.2',
      'nvidia-cublas-cu12==12.1.3.1',
      'triton==2.1.0',
      'pywin32==306',
      'pkg_resources==0.0.0',
      'certifi @ file:///croot/certifi_1671487769961/work/certifi',
      'sklearn==0.0',
      '-e /home/someone/tool',
    ];
    const { installs, findings } = await plan({ 'requirements.txt': frozen.join('\n') }, { torch: '2.4' });
    expect(installs).toEqual(['pip install certifi scikit-learn']);
    expect(findings).toContainEqual(expect.objectContaining({ code: 'requirement-changed', line: 8 }));
  });

  it('installs local packages after the sources, and their requirements before', async () => {
    const { installs } = await plan({
      'requirements.txt': 'torch==2.2.2\n-e ./libs/util[plots]\n',
      'libs/util/setup.py':
        'from setuptools import setup\nsetup(name="util", install_requires=["six"], extras_require={"plots": ["seaborn"], "dev": ["black"]})',
    });
    expect(installs).toEqual(['pip install six seaborn', 'pip install --no-build-isolation --no-deps -e ./libs/util']);
  });

  it('keeps an editable repository where the last stage finds it', async () => {
    const { installs, commands, buildApt } = await plan({
      'requirements.txt': 'torch==2.2.2+cu121\n-e git+https://example.com/a/b.git',
    });
    expect(commands).toContain('git clone --quiet -- https://example.com/a/b.git /opt/venv/src/b');
    expect(installs.at(-1)).toBe('pip install --no-deps --config-settings editable_mode=compat -e /opt/venv/src/b');
    expect(buildApt).toContain('git');
  });

  it("adds a tighter bound of setup.py's to the file", async () => {
    const setup = 'from setuptools import setup\nsetup(install_requires=["timm<0.7", "six"])';
    const { installs } = await plan({ 'requirements.txt': 'timm>=0.4\nsix==1.16.0', 'setup.py': setup });
    expect(installs[0]).toBe("pip install -r requirements.txt 'timm>=0.4,<0.7'");
  });

  it("copies the project's own wheels before pip looks for them", async () => {
    const files = {
      'requirements.txt': '-f ./wheels\nops\nvendor/b-1.0-py3-none-any.whl',
      'wheels/a.whl': '',
      'vendor/b-1.0-py3-none-any.whl': '',
    };
    const { installs, copies } = await plan(files);
    expect(installs).toEqual(['pip install ops ./vendor/b-1.0-py3-none-any.whl --find-links wheels']);
    expect(copies).toEqual(['wheels', 'vendor/b-1.0-py3-none-any.whl']);
  });

  it("does not look on PyPI for the project's own packages", async () => {
    const setup = 'from setuptools import setup\nsetup(name="demo")';
    const { installs } = await plan({ 'requirements.txt': 'demo==1.0\nlost_ops==0.0.0\nsix', 'setup.py': setup });
    expect(installs).toEqual(['pip install six', 'pip install --no-build-isolation --no-deps -e .']);
  });

  it('looks in other folders only where the root has no list', async () => {
    const files = { 'docker/requirements.txt': 'six', 'demo/requirements.txt': 'gradio' };
    expect(requirementsOf(await read(files))).toEqual(['six']);
    expect(requirementsOf(await read({ ...files, 'requirements.txt': 'tqdm' }))).toEqual(['tqdm']);
  });

  it('picks the main file among several, unless told', async () => {
    const files = { 'requirements-dev.txt': 'black', 'requirements-cpu.txt': 'six', 'requirements-gpu.txt': 'tqdm' };
    expect(requirementsOf(await read(files))).toEqual(['tqdm']);
    expect(requirementsOf(await read(files, { requirements: ['requirements-dev.txt'] }))).toEqual(['black']);
    await expect(read(files, { requirements: ['../other.txt'] })).rejects.toThrow('no such file in the project');
  });

  it("keeps a requirement's text from becoming a command", async () => {
    const { installs } = await plan({
      'requirements.txt': "torch==2.2.2+cu121\nx @ https://example.com/$(id)'`id`.zip",
    });
    expect(installs).toEqual(["pip install 'https://example.com/$(id)'\\''`id`.zip'"]);
  });
});

describe('files as people save them', () => {
  const clean = 'torch==2.1.2\nopencv-python>=4.8\n';
  const utf16 = Buffer.from(`\ufeff${clean.replaceAll('\n', '\r\n')}`, 'utf16le');
  it.each([
    ['CRLF', clean.replaceAll('\n', '\r\n')],
    ['a BOM', `\ufeff${clean}`],
    ["PowerShell's UTF-16", utf16],
    ['odd case, spacing and comments', '  Torch == 2.1.2  # für die GPU\n\n\tOpenCV_Python\t>= 4.8'],
    ['continued lines', 'torch \\\n ==2.1.2\nopencv-python>=4.8'],
  ])('%s', async (_, saved) => {
    expect((await plan({ 'requirements.txt': saved })).commands).toEqual(
      (await plan({ 'requirements.txt': clean })).commands,
    );
  });

  it.each([
    ['a Latin-1 comment', Buffer.from(`# für die GPU\n${clean}`, 'latin1')],
    ['UTF-16 with no BOM', utf16.subarray(2)],
  ])('names the packages of a file that pip cannot read: %s', async (_, saved) => {
    expect((await plan({ 'requirements.txt': saved })).installs).toEqual(["pip install 'opencv-python>=4.8'"]);
  });

  it('reads paths that are not ASCII', async () => {
    const project = await read({ 'requirements.txt': '-r "依赖 列表/base.txt"', '依赖 列表/base.txt': clean });
    expect(boundsOn('torch', project.constraints)).toEqual(['==2.1.2']);
  });

  it.each([
    [
      { 'requirements.txt': 'six\ntorch=1.7' },
      'requirements.txt:2: "torch=1.7" is not a requirement; write == for a version',
    ],
    [{ 'requirements.txt': 'six; python_version' }, 'requirements.txt:1: "six; python_version" has a malformed marker'],
    [{ 'requirements.txt': '--no-such-option' }, 'requirements.txt:1: "--no-such-option" is not an option'],
    [{ 'requirements.txt': '-r a.txt', 'a.txt': '\n-r requirements.txt' }, 'a.txt:2: includes form a loop'],
    [{ 'requirements.txt': '-r ../a.txt' }, 'requirements.txt:1: "../a.txt" is outside the project'],
    [{ 'requirements.txt': '-r a.txt' }, 'requirements.txt:1: "a.txt" is included, but is not a file'],
    [{ 'requirements.txt': 'six\n'.repeat(10_001) }, 'requirements.txt: has over 10000 requirements'],
    [{ 'pyproject.toml': '[project]\nname = ' }, 'pyproject.toml:2: is not valid TOML'],
    [
      { 'pyproject.toml': '[project]\ndependencies = [\n  "torch 2",\n]' },
      'pyproject.toml:3: "torch 2" is not a requirement',
    ],
    [{ 'environment.yml': 'dependencies:\n  - six\n - [' }, 'environment.yml:3: is not valid YAML'],
    [{ Pipfile: '', 'Pipfile.lock': '{\n"default": {,}}' }, 'Pipfile.lock:2: is not valid JSON'],
  ])('refuses a malformed one: %#', async (files, message) => {
    await expect(read(files)).rejects.toThrow(message);
  });

  it('does not follow a link out of the project', async () => {
    const folder = folderWith({ 'requirements.txt': '-r outside.txt' });
    symlinkSync(join(folderWith({ 'a.txt': 'six' }), 'a.txt'), join(folder, 'outside.txt'));
    await expect(readProject(folder, {}, builtinMatrix)).rejects.toThrow('is not a file in the project');
  });
});

it('tells a project from any other folder', () => {
  expect(looksLikeProject(folderWith({ 'environment.yml': '' }))).toBe(true);
  expect(looksLikeProject(folderWith({ 'train.py': '', '.git/HEAD': '' }))).toBe(true);
  expect(looksLikeProject(folderWith({ 'tools/train.py': '', 'README.md': '', LICENSE: '' }))).toBe(true);
  expect(looksLikeProject(folderWith({ 'main.go': '', 'README.md': '', '.git/HEAD': '' }))).toBe(false);
  expect(looksLikeProject(folderWith({ 'script.py': '', 'notes.txt': '' }))).toBe(false);
});
