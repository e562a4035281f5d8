import { describe, expect, it } from 'vitest';
import { DEVEL, findingsOf, INDEX, lintLines, RUNTIME, TORCH, torchOf } from './support.js';

const install = (words: string) => `RUN uv pip install ${words}`;

describe('uv pip install', () => {
  it.each([
    ['--exclude-newer 2023-06-01 torch', '2.0.1 11.7'],
    ['--exclude-newer=2023-12-14T23:59:59Z torchvision', '2.1.2 12.1'],
    ['--exclude-newer 2023-06-01 --exclude-newer-package torch=2024-04-01 torch', '2.2.2 12.1'],
    ['--exclude-newer 2023-06-01 --exclude-newer-package Torch=false "torch<2.2"', '2.1.2 12.1'],
    [`torch==2.1.2+cu118 --extra-index-url ${INDEX}/cu118 --index-strategy unsafe-best-match`, '2.1.2 11.8'],
    ['torch==2.1.2+cu118 --find-links https://mirror.invalid/wheels/cu118/torch/', '2.1.2 11.8'],
  ])('%s gives torch %s', async (words, torch) => {
    expect(await torchOf([RUNTIME, install(words)])).toBe(torch);
  });

  it('takes the date from UV_EXCLUDE_NEWER', async () => {
    expect(await torchOf([RUNTIME, 'ENV UV_EXCLUDE_NEWER=2023-06-01', install('torch')])).toBe('2.0.1 11.7');
  });

  it('warns of NumPy 2 only where the date lets it in', async () => {
    const findingsFor = (options: string) => findingsOf([RUNTIME, install(`${options} torch==2.1.2 numpy`)]);
    const undated = await findingsFor('');
    expect(undated).toEqual([expect.stringMatching(/^2 warning .*numpy/)]);
    expect(await findingsFor('--exclude-newer 2024-01-01')).toEqual([]);
    expect(await findingsFor('--exclude-newer 2024-01-01 --exclude-newer-package numpy=2025-01-01')).toEqual(undated);
  });

  it('leaves alone what --excludes names, even with --reinstall', async () => {
    const lines = (options: string) => [
      RUNTIME,
      `RUN pip install torch==2.1.2+cu118 --index-url ${INDEX}/cu118`,
      "RUN printf '%s\\n' torch flash_attn > /tmp/kept.txt",
      install(`--reinstall ${options} torch xformers==0.0.20 flash-attn`),
    ];
    expect(await torchOf(lines(''))).toBe('2.0.1 11.7');
    expect(await findingsOf(lines(''))).toContainEqual(expect.stringContaining('no-toolkit'));
    expect(await torchOf(lines('--excludes /tmp/kept.txt'))).toBe('2.1.2 11.8');
    expect(await findingsOf(lines('--excludes /tmp/kept.txt'))).toEqual([]);
  });

  it.each(['uv pip', 'pip'])('compiles nothing that %s is given as --only-binary', async (tool) => {
    const findingsFor = (list: string) =>
      findingsOf([RUNTIME, TORCH, `RUN ${tool} install --only-binary ${list} torch-scatter`]);
    expect(await findingsFor('numpy')).not.toEqual([]);
    expect([await findingsFor('numpy,torch_scatter'), await findingsFor(':all:')]).toEqual([[], []]);
  });

  it('does not bound the install by --build-constraints', async () => {
    const lines = [RUNTIME, 'RUN echo "torch<2" > /tmp/b.txt', install('--build-constraints /tmp/b.txt torch==2.1.2')];
    expect([await torchOf(lines), await findingsOf(lines)]).toEqual(['2.1.2 12.1', []]);
  });

  it.each([
    ['/opt/venv/bin/python', '3.10'],
    ['/usr/bin/python3.11', '3.11'],
  ])('takes UV_PYTHON=%s as Python %s', async (path, python) => {
    const lines = [
      DEVEL,
      'RUN apt-get install -y python3',
      `ENV UV_PYTHON=${path}`,
      'RUN uv venv',
      install('torch==2.1.2'),
    ];
    expect((await lintLines(lines)).image.python).toBe(python);
  });
});

describe('uv pip compile', () => {
  const files = { 'requirements.in': 'torchvision\ntqdm\n' };
  const lines = (options: string) => [
    RUNTIME,
    'COPY requirements.in .',
    `RUN echo torch > kept.txt && uv pip compile --quiet --exclude-newer 2023-06-01 requirements.in ${options}`,
    'RUN pip install --no-deps -r dated.txt',
  ];

  it.each(['--output-file dated.txt', '-o dated.txt', '> dated.txt'])(
    'pins the torch of its date with %s',
    async (to) => {
      expect([await torchOf(lines(to), { files }), await findingsOf(lines(to), { files })]).toEqual(['2.0.1 11.7', []]);
    },
  );

  it.each(['--excludes kept.txt', '--no-emit-package torch'])('leaves torch out with %s', async (option) => {
    expect(await torchOf(lines(`${option} -o dated.txt`), { files })).toBeFalsy();
  });

  it('says so where its input is not known', async () => {
    expect(await findingsOf(lines('-o dated.txt'))).toContain('4 note not-checked');
  });
});
