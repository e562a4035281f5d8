import type { PackageIndex } from '../../model/dependencies.js';

/** The words of `pip install`, or of a line of a requirements file, sorted by what they are. */
export interface PipArguments {
  entries: { text: string; editable: boolean }[];
  requirementFiles: string[];
  constraintFiles: string[];
  indexes: Pick<PackageIndex, 'option' | 'url'>[];
  /** The other options, by their long names and without values. */
  options: string[];
}

/** Short options, the abbreviations that pip takes, and uv's spellings. */
const LONG_NAMES = new Map(
  Object.entries({
    r: 'requirement',
    c: 'constraint',
    e: 'editable',
    i: 'index-url',
    f: 'find-links',
    t: 'target',
    p: 'python',
    C: 'config-settings',
    requirements: 'requirement',
    constraints: 'constraint',
    index: 'extra-index-url',
    'extra-index': 'extra-index-url',
    'default-index': 'index-url',
  }),
);
const INDEX_OPTIONS = ['index-url', 'extra-index-url', 'find-links', 'trusted-host'] as const;
const TAKES_VALUE = new Set([
  ...INDEX_OPTIONS,
  ...`requirement constraint editable no-binary only-binary hash target prefix root src install-option global-option
  build-option config-settings use-feature use-deprecated upgrade-strategy default-timeout timeout retries proxy cert
  excludes exclude-newer-package build-constraints cache-dir progress-bar python python-version platform root-user-action log report exists-action group
  index-strategy torch-backend override overrides exclude-newer link-mode prerelease resolution extra python-platform
  no-build-isolation-package reinstall-package upgrade-package`.split(/\s+/),
]);

export function parsePipArguments(words: readonly string[]): PipArguments {
  const parsed: PipArguments = { entries: [], requirementFiles: [], constraintFiles: [], indexes: [], options: [] };
  for (let i = 0; i < words.length; i++) {
    const word = words[i] ?? '';
    if (!word.startsWith('-')) {
      parsed.entries.push({ text: word, editable: false });
      continue;
    }
    const [, long, assigned] = /^--([^=]*)(?:=(.*))?$/.exec(word) ?? [];
    const [, letter = '', attached] = /^-[qvU]*([a-zA-Z])=?(.*)$/.exec(word) ?? [];
    const name = LONG_NAMES.get(long ?? letter) ?? long ?? letter;
    const value = TAKES_VALUE.has(name) ? assigned || attached || (words[++i] ?? '') : '';
    const option = INDEX_OPTIONS.find((each) => each === name);
    if (option) parsed.indexes.push({ option, url: value });
    else if (name === 'requirement') parsed.requirementFiles.push(value);
    else if (name === 'constraint') parsed.constraintFiles.push(value);
    else if (name === 'editable') parsed.entries.push({ text: value, editable: true });
    else parsed.options.push(name);
  }
  return parsed;
}

/** Splits at spaces outside quotes, and drops the quotes. */
export function wordsOf(text: string): string[] {
  const words = text.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
}
