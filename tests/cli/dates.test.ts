import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, it } from 'vitest';
import { commitOn, cudafit, folderWith } from '../support/cli.js';

const generate = (cwd: string, ...args: string[]) => cudafit(['generate', ...args], { cwd });
const dockerfileIn = (folder: string) => readFileSync(join(folder, 'Dockerfile'), 'utf8');
const notesOf = ({ json }) => json.findings.filter(({ code }) => /packages-dated|unpinned-dependencies/.test(code));

/** The day that the header records, and those that installs are held to. */
function daysIn(folder: string) {
  const text = dockerfileIn(folder);
  const { asOf } = JSON.parse(/^# chosen: (.*)/m.exec(text)?.[1] ?? '');
  return { recorded: asOf, cutoffs: text.match(/(?<=--exclude-newer )\S+/g) ?? [] };
}
const heldTo = (day: string) => ({ recorded: day, cutoffs: [day] });

function generatedProject() {
  const folder = commitOn('2023-06-01', folderWith({ 'requirements.txt': 'torch==2.0.1\ntqdm\n' }));
  return { folder, result: generate(folder, '--gpu', 'A100', '--json') };
}

describe("the project's date", () => {
  it('holds the packages, is recorded, and is named in a note', () => {
    const { folder, result } = generatedProject();
    expect(daysIn(folder)).toEqual(heldTo('2023-06-01'));
    expect(notesOf(result)).toMatchObject([
      {
        severity: 'note',
        message: expect.stringContaining('2023-06-01'),
        fix: expect.stringContaining('--as-of today'),
      },
    ]);
  });

  it('lets --check agree in a shallow clone, and in a copy with no history', () => {
    const folder = commitOn('2025-02-03', generatedProject().folder);
    const [clone, copy] = [folderWith(), folderWith()];
    execFileSync('git', ['clone', '--quiet', '--depth=1', pathToFileURL(folder).href, clone]);
    cpSync(folder, copy, { recursive: true });
    rmSync(join(copy, '.git'), { recursive: true });
    expect([folder, clone, copy].map((each) => generate(each, '--check').status)).toEqual([0, 0, 0]);
  });

  it('stays as recorded when the requirements change, until --update', () => {
    const { folder } = generatedProject();
    writeFileSync(join(folder, 'requirements.txt'), 'torch==2.0.1\ntqdm\nsix\n');
    generate(commitOn('2024-02-03', folder));
    expect(daysIn(folder)).toEqual(heldTo('2023-06-01'));
    generate(folder, '--update');
    expect(daysIn(folder)).toEqual(heldTo('2024-02-03'));
  });

  it('gives way to --as-of, which is recorded too', () => {
    const { folder } = generatedProject();
    const [note] = notesOf(generate(folder, '--as-of', '2023-09-10', '--json'));
    expect(note.message).toMatch(/2023-09-10.*--as-of/);
    expect([daysIn(folder), generate(folder, '--check').status]).toEqual([heldTo('2023-09-10'), 0]);
  });

  it('is lifted by --as-of today', () => {
    const { folder } = generatedProject();
    expect(notesOf(generate(folder, '--as-of', 'today', '--json'))).toEqual([]);
    expect([daysIn(folder), generate(folder, '--check').status]).toEqual([{ recorded: null, cutoffs: [] }, 0]);
  });

  it('is missed, with a note, where there is no history', () => {
    const folder = folderWith({ 'requirements.txt': 'torch\ntqdm\n' });
    expect(notesOf(generate(folder, '--gpu', 'A100', '--json'))).toMatchObject([
      { code: 'unpinned-dependencies', fix: expect.stringContaining('--as-of') },
    ]);
    expect(daysIn(folder)).toEqual({ recorded: null, cutoffs: [] });
  });
});
