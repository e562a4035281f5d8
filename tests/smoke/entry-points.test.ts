import { expect, it } from 'vitest';
import { builtinMatrix } from '../../src/matrix/builtin.js';
import type { EntryPoint } from '../../src/model/entry-point.js';
import { readEntryPoints, writeLabels } from '../../src/model/labels.js';
import { readProject } from '../../src/project/read-project.js';
import { resolve } from '../../src/resolve/resolve.js';
import { folderWith } from '../support/cli.js';

type Files = Record<string, string>;

const GUARDED = 'if __name__ == "__main__":\n  pass\n';
const empty = (...names: string[]): Files => Object.fromEntries(names.map((name) => [name, '']));
const find = async (files: Files) => (await readProject(folderWith(files), {}, builtinMatrix)).entryPoints ?? [];
/** The targets, with "?" before the optional ones. */
const targets = async (files: Files) => (await find(files)).map((each) => `${each.optional ? '?' : ''}${each.target}`);

it.each<[string, Partial<EntryPoint>]>([
  ['python tools/go.py config/base.py', {}],
  ['$ CUDA_VISIBLE_DEVICES=0 python3.8 -u ./tools/go.py', {}],
  ['torchrun --nproc_per_node 8 \\\n  tools/go.py', {}],
  ['1. Run <pre>python -m torch.distributed.launch --use_env tools/go.py</pre>', {}],
  ['Then `accelerate launch --config_file a.yaml tools/go.py`.', {}],
  ['deepspeed --num_gpus=2 tools/go.py', {}],
  ['streamlit run tools/go.py', {}],
  ['cd my-clone/tools && python go.py', { folder: 'tools' }],
  ['cd tools\npython go.py', { folder: 'tools' }],
  ['cd tools\npython tools/go.py', {}],
  ['export PYTHONPATH=$(pwd):$PYTHONPATH\npython tools/go.py', { pythonPath: ['.'] }],
  ['bash tools/start.sh 8', { pythonPath: ['.'] }],
  ['python3 -m tools.go', { kind: 'module', target: 'tools.go' }],
  ['torchrun -m tools.go', { kind: 'module', target: 'tools.go' }],
  ['>>> from tools.go import Net', { kind: 'module', target: 'tools.go', imported: true }],
])('reads %j', async (command, entry) => {
  const start = 'bash tools/start.sh\nPYTHONPATH="$(dirname $0)/..":$PYTHONPATH \\\npython $(dirname "$0")/go.py\n';
  const found = await find({
    'README.md': command,
    'tools/start.sh': start,
    ...empty('tools/go.py', 'config/base.py'),
  });
  expect(found).toEqual([{ kind: 'script', target: 'tools/go.py', ...entry }]);
});

it('takes nothing that is absent, outside the project, or a build script', async () => {
  const readme = 'python gone.py\npython ../up.py\npython setup.py develop\npython -m pip install x\nimport torch';
  expect(await targets({ 'README.md': readme, 'setup.py': GUARDED })).toEqual([]);
});

it('requires the main uses, and not what stands beside them', async () => {
  const readme = `# Net\n## Usage\npython ui.py\npython prepare.py\npython fit.py\npython cluster.py
## Evaluation\npython score.py\n## Training and evaluation\npython learn.py\n## Audio (optional)\n### Usage\npython talk.py`;
  const files = { 'README.md': readme, 'ui.py': 'import gradio', 'cluster.py': 'import submitit' };
  const found = await targets({ ...files, ...empty('prepare.py', 'fit.py', 'score.py', 'learn.py', 'talk.py') });
  expect(found).toEqual(['fit.py', 'learn.py', '?ui.py', '?prepare.py', '?cluster.py', '?score.py', '?talk.py']);
});

it.each([
  ['ui.py', 'import gradio'],
  ['evaluate.py', ''],
])('requires %s where there is nothing else', async (name, text) => {
  expect(await targets({ 'README.md': `python ${name}`, [name]: text })).toEqual([name]);
});

it('keeps to four required and eight in all, with the first and the usual ones required', async () => {
  const names = [...'abcdefghij'].map((letter) => `${letter}.py`).concat('train.py');
  const found = await targets({ 'README.md': names.map((name) => `python ${name}`).join('\n'), ...empty(...names) });
  expect(found).toEqual(['a.py', 'train.py', 'b.py', 'c.py', '?d.py', '?e.py', '?f.py', '?g.py']);
});

it("follows other guides, whose scripts are required only where the README's are not", async () => {
  const files = {
    'notes/TUNE.md': 'python tune.py',
    'web/README.md': 'python serve.py',
    ...empty('tune.py', 'web/serve.py', 'go.py'),
  };
  const link = 'See [this](notes/TUNE.md#start).';
  expect(await targets({ ...files, 'README.md': link })).toEqual(['tune.py', 'web/serve.py']);
  expect(await targets({ ...files, 'README.md': `${link}\npython go.py` })).toEqual([
    'go.py',
    '?tune.py',
    '?web/serve.py',
  ]);
});

it('takes a script that is only named, and not a library', async () => {
  const files = { 'README.md': 'python go.py\nSee `more.py` and [net](net.py).', 'more.py': GUARDED };
  expect(await targets({ ...files, ...empty('go.py', 'net.py') })).toEqual(['go.py', '?more.py']);
});

it.each<Files>([
  {
    'pyproject.toml':
      '[build-system]\nrequires = ["setuptools"]\n[project]\nname = "my-kit"\nversion = "1"\nscripts.kit = "my_kit.cli:main"',
  },
  {
    'setup.py':
      'from setuptools import setup\nsetup(name="my-kit", entry_points={"console_scripts": ["kit = my_kit.cli:main"]})',
  },
  {
    'setup.py':
      'from setuptools import setup\nsetup(name="my-kit", entry_points="""\n [console_scripts]\n kit=my_kit.cli:main\n""")',
  },
  {
    'setup.py': 'from setuptools import setup\nsetup()',
    'setup.cfg': '[metadata]\nname = my-kit\n[options.entry_points]\nconsole_scripts =\n  kit = my_kit.cli:main\n',
  },
])('requires the console script and the package of %j', async (manifest) => {
  expect(
    await find({ ...manifest, ...empty('src/my_kit/__init__.py', 'src/my_kit/cli.py', 'other/__init__.py') }),
  ).toEqual([
    { kind: 'console-script', target: 'my_kit.cli:main' },
    { kind: 'module', target: 'my_kit', imported: true },
  ]);
});

it('finds the package of a project that is not installed through its folder', async () => {
  const found = await find({ 'pyproject.toml': '[project]\nname = "kit"', 'src/kit/__init__.py': '' });
  expect(found).toEqual([{ kind: 'module', target: 'kit', imported: true, pythonPath: ['src'] }]);
});

it('falls back on usual names, main guards and notebooks', async () => {
  expect(await targets({ ...empty('train.py', 'utils.py'), 'other.py': GUARDED })).toEqual(['train.py', '?other.py']);
  expect(await targets({ 'other.py': GUARDED })).toEqual(['other.py']);
  const notebook = JSON.stringify({ cells: [{ source: ['import torch\n', 'from net import Net\n'] }] }, null, 1);
  expect(await targets({ 'demo.ipynb': notebook, 'net.py': '' })).toEqual(['net']);
});

it('keeps any path in the label, in characters that need no quoting', () => {
  const { plan } = resolve({ options: { gpu: ['T4'] } }, builtinMatrix);
  const entryPoints: EntryPoint[] = [
    {
      kind: 'script',
      target: 'a,b+c=d&e %41 "$x"\\\n/é😀.py',
      folder: 'a b',
      pythonPath: ['.', 'x,y'],
      optional: true,
    },
    { kind: 'module', target: 'kit', imported: true },
  ];
  const labels = writeLabels({ ...plan, recipe: { ...plan.recipe, entryPoints } });
  expect(labels['cudafit.entry-points']).toMatch(/^[\w./:,+=%-]+$/);
  expect(readEntryPoints(labels)).toEqual(entryPoints);
  expect(readEntryPoints({})).toBeUndefined();
  expect(() => readEntryPoints({ 'cudafit.entry-points': 'main.py' })).toThrow('KIND=TARGET');
});
