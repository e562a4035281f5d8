import { describe, expect, it } from 'vitest';
import { boundsOn, plan, read, requirementsOf } from './support.js';

const fenced = (...lines) => ['```bash', ...lines, '```'].join('\n');
const aptOf = async (files) => (await read(files)).dependencies.systemPackages;

describe('system packages', () => {
  it.each([
    ['sudo apt update && sudo apt install ffmpeg', ['ffmpeg']],
    ['apt-get -y install --no-install-recommends libsndfile1=1.0.28-7 \\\n  espeak-ng', ['espeak-ng', 'libsndfile1']],
    ['conda install -c conda-forge ffmpeg=4.3 numpy', ['ffmpeg']],
    ['sudo apt install libgl1-mesa-glx', ['libgl1']],
    ['sudo apt install nvidia-driver-535 cuda-11-8 python3.8 docker.io gcc-7 vim $EXTRA no-such-name sox', ['sox']],
    ['brew install ffmpeg', []],
  ])('come from `%s`', async (command, expected) => {
    expect(await aptOf({ 'README.md': fenced(command) })).toEqual(expected);
  });

  it.each([
    ['import subprocess\nsubprocess.run(["ffprobe", path])', ['ffmpeg']],
    [
      'from subprocess import run\ndef f(x):\n    cmd = ["sox", x]\n    cmd += ["-n"]\n    return run(cmd).stdout',
      ['sox'],
    ],
    ['import os\nos.system(f"cd {a} && wget {b} | /usr/bin/unzip -")', ['unzip', 'wget']],
    ['import shutil\nassert shutil.which("colmap")', ['colmap']],
    ['import shlex, subprocess as sp\nsp.Popen(shlex.split("espeak -q %s" % x))', ['espeak']],
    [
      'import os\nclass A:\n    def __init__(self):\n        self.tool = "dot"\n    def go(self):\n        os.system(self.tool + " -V")\nclass B:\n    def __init__(self):\n        pass\n    def go(self):\n        pass',
      ['graphviz'],
    ],
    ['import os\nprint("ffmpeg is nice")\n# os.system("sox a")\nos.system("echo \'a; wget b\' zip c")', []],
    ['import os, sys\nif sys.platform == "win32":\n    os.system("ffmpeg -h")', []],
  ])('come from the programs that the code runs: %j', async (code, expected) => {
    expect(await aptOf({ 'main.py': code })).toEqual(expected);
  });

  it('do not come from tests, or for what conda installs', async () => {
    const call = 'import os\nos.system("ffmpeg -h")';
    expect(await aptOf({ 'main.py': '', 'tests/test_a.py': call })).toEqual([]);
    expect(await aptOf({ 'main.py': call, 'environment.yml': 'dependencies: [ffmpeg]' })).toEqual([]);
  });

  it('reach the image', async () => {
    expect((await plan({ 'install.sh': 'apt install -y sox' })).apt).toContain('sox');
  });
});

describe('a version in prose', () => {
  const code = { 'main.py': 'import einops' };

  it.each([
    ['This repo is based on [`einops==0.3.2`](https://example.com/v1.2).', 'einops==0.3.2'],
    ['It needs Einops (>=0.4, <0.6).', 'einops>=0.4,<0.6'],
    ['## Requirements\n- einops 0.4', 'einops==0.4.*'],
    ['## Requirements\n- **einops** version 0.4.1 or later', 'einops>=0.4.1'],
    ['## Results\neinops 0.4 is faster', 'einops'],
    ['It does not work with einops==0.5.0', 'einops'],
    ['There is a bug in einops==0.5.0', 'einops'],
    ['Use einops==0.4.1 for A.\n\nUse einops==0.6.1 for B.', 'einops'],
    ['See timm==0.6.12', 'einops'],
  ])('%j gives %s', async (text, expected) => {
    expect(requirementsOf(await read({ ...code, 'README.md': text }))).toEqual([expected]);
  });

  it('is a suggestion for a bare name, and yields to a manifest or an override', async () => {
    const files = { ...code, 'README.md': 'We use `einops==0.3.2`.', 'requirements.txt': 'einops' };
    expect((await read(files)).dependencies).toMatchObject({
      requirements: [{ specifier: '==0.3.2', suggested: true }],
      installer: { omitted: ['einops'] },
    });
    expect(requirementsOf(await read({ ...files, 'requirements.txt': 'einops>=0.3' }))).toEqual(['einops>=0.3']);
    expect(requirementsOf(await read(files, { override: ['einops'] }))).toEqual(['einops']);
  });

  it('brings the torch that an old release imports with', async () => {
    const files = { 'main.py': 'import timm', 'README.md': 'Based on `timm==0.3.2`, with PyTorch 1.8.1+.' };
    expect((await plan(files)).torch.version).toMatch(/^1\.8\./);
  });
});

describe('a manifest in an unusual place', () => {
  const environment = 'name: a\ndependencies:\n  - python=3.10\n  - pip:\n      - gym==0.23.1';

  it.each([
    [{ 'control/conda_env.yml': environment, 'control/run.py': '' }],
    [{ 'cuda11.yaml': environment, 'run.py': '', 'env.yaml': 'seed: 1' }],
    [{ 'deps.txt': 'gym==0.23.1', 'run.py': '' }],
    [{ 'settings/requirements.txt': 'gym==0.23.1', 'run.py': '' }],
    [{ 'python/setup.py': "from setuptools import setup\nsetup(install_requires=['gym==0.23.1'])" }],
  ])('is read: %j', async (files) => {
    expect(requirementsOf(await read(files))).toEqual(['gym==0.23.1']);
  });

  it('is that of the folder with most code, and the others are offered', async () => {
    const project = await read({
      'a/requirements.txt': 'einops',
      'a/x.py': '',
      'b/requirements.txt': 'tqdm',
      'b/x.py': '',
      'b/y.py': '',
    });
    expect(requirementsOf(project)).toEqual(['tqdm']);
    expect(project.findings.map(({ message }) => message).join()).toContain('--requirements a/requirements.txt');
  });

  it.each([
    [{ 'web/requirements.txt': 'flask', 'web/app.py': '', 'train.py': '', 'model.py': '' }],
    [{ 'docs/requirements.txt': 'sphinx', 'train.py': '' }],
    [{ 'chart/Chart.yaml': 'dependencies:\n  - name: redis', 'train.py': '' }],
  ])("is not a side project's: %j", async (files) => {
    expect(requirementsOf(await read(files))).toEqual([]);
  });
});

describe('notebooks', () => {
  const notebook = (...cells) =>
    JSON.stringify(
      {
        cells: [
          { cell_type: 'markdown', source: ['import pandas'] },
          ...cells.map((text) => ({ cell_type: 'code', source: text.split(/(?<=\n)/) })),
        ],
      },
      null,
      1,
    );
  const text = notebook(
    '%pip install -q einops==0.6.1 \\\n  rare-package google-colab\n!apt-get install -y sox\n!wget https://example.com/a',
    "%matplotlib inline\n!echo it's (\nimport cv2\nfrom google.colab import drive\nimport helpers",
    '%%time\nimport tqdm',
    '%%writefile other.py\nimport scipy',
  );

  it('give a project that has no script its packages', async () => {
    const project = await read({ 'notebooks/study.ipynb': text, 'notebooks/helpers.py': 'import yaml' });
    expect(requirementsOf(project).sort()).toEqual([
      'einops==0.6.1',
      'opencv-python',
      'pyyaml',
      'rare-package',
      'tqdm',
    ]);
    expect(project.dependencies.systemPackages).toEqual(['sox', 'wget']);
    expect(project.findings.filter(({ severity }) => severity === 'warning')).toEqual([]);
    const { origin } = project.dependencies.requirements.find(({ name }) => name === 'opencv-python');
    expect(text.split('\n')[origin.line - 1]).toContain('import cv2');
  });

  it.each([
    ['study.ipynb', 'train.py'],
    ['colab_demo.ipynb', 'model.py'],
  ])('add nothing as %s beside %s', async (name, script) => {
    const { dependencies } = await read({ [name]: text, [script]: 'import yaml' });
    expect([dependencies.requirements.map((each) => each.name), dependencies.systemPackages]).toEqual([['pyyaml'], []]);
  });

  it('are reported where they are damaged', async () => {
    expect((await read({ 'a.ipynb': text.slice(0, 99) })).findings).toMatchObject([
      { code: 'requirements-not-read', file: 'a.ipynb' },
    ]);
  });
});

describe("conda's variables", () => {
  const withVariables = (text) => read({ 'environment.yml': `dependencies: [tqdm]\nvariables:\n${text}` });

  it("are kept as text, less those of the author's machine", async () => {
    const project = await withVariables('  MUJOCO_GL: egl\n  RATE: 1.10\n  EMPTY:\n  CUDA_HOME: /home/me/cuda');
    expect(project.dependencies.variables).toEqual({ MUJOCO_GL: 'egl', RATE: '1.10', EMPTY: '' });
    expect(project.findings).toMatchObject([{ line: 6, message: expect.stringContaining('CUDA_HOME') }]);
  });

  it.each([
    ['  - A=1', /must be a mapping/],
    ['  A B: 1', /not a variable's name/],
    ['  A: "1\\nRUN x"', /one line/],
  ])('are refused as %j', async (text, message) => {
    await expect(withVariables(text)).rejects.toThrow(message);
  });
});

describe('imports', () => {
  it('count in a script whose main test is written backwards', async () => {
    const files = { 'a.py': '', 'script/depth/run.py': 'if "__main__" == __name__:\n    import omegaconf' };
    expect(requirementsOf(await read(files))).toEqual(['omegaconf']);
  });

  it('do not bring tensorboard beside its nightly build', async () => {
    const files = { 'a.py': 'from torch.utils.tensorboard import SummaryWriter' };
    expect(requirementsOf(await read(files))).toEqual(['tensorboard']);
    expect(requirementsOf(await read({ ...files, 'requirements.txt': 'tb-nightly' }))).toEqual(['tb-nightly']);
  });
});

describe('the choice of torch', () => {
  it('leaves a hinted build for the nearest one with no trap', async () => {
    const files = { 'README.md': 'We used PyTorch 1.10.1.', 'requirements.txt': 'torch' };
    const { torch, findings, plan: chosen } = await plan(files, { gpu: ['RTX 4090'] });
    expect(chosen.reasons.torch).toMatch(/nearest build to PyTorch 1.10.1 .* has no known run-time trap/);
    expect(torch).toMatchObject({ version: '1.13.1', cuda: '11.6' });
    expect(findings.filter(({ severity }) => severity === 'warning')).toEqual([]);
    expect((await plan(files)).torch.version).toBe('1.10.1');
  });

  it.each([
    'We used PyTorch 1.10.1, but the code is expected to be compatible with Python 3.8-3.11 and recent PyTorch versions.',
    'Tested with PyTorch 1.10.1; newer versions should also work.',
  ])('goes by the date after %j', async (text) => {
    expect(boundsOn('torch', (await read({ 'README.md': text })).hints)).toEqual(['>=1.10.1']);
    expect((await plan({ 'README.md': text }, { asOf: '2025-01-04' })).torch.version).toBe('2.5.1');
  });

  it("takes PyPI's variant of those that a README offers", async () => {
    const offer = (tag) => `pip install torch==2.4.1 --index-url https://download.pytorch.org/whl/${tag}`;
    const cudaFor = async (...tags) => (await plan({ 'README.md': fenced(...tags.map(offer)) })).torch.cuda;
    expect(await cudaFor('cu118', 'cu121')).toBe('12.1');
    expect(await cudaFor('cu118', 'cu124')).toBe('11.8');
  });

  it('keeps its pin beside an unpinned package whose newest release needs a later one', async () => {
    const files = { 'requirements.txt': 'torch==2.1.2\nflash-attn' };
    expect(requirementsOf(await read(files))).toEqual(['torch==2.1.2', 'flash-attn>=2,<2.7.3']);
    expect((await plan(files)).torch.version).toBe('2.1.2');
    expect(requirementsOf(await read({ 'requirements.txt': 'torch==2.4.1\nflash-attn' }))).toContain('flash-attn');
    expect((await plan({ 'requirements.txt': 'torch==2.1.2\nflash-attn>=2.8' })).plan).toBeNull();
  });
});
