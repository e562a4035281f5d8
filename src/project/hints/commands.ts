import type { Matrix } from '../../matrix/matrix.js';
import { asRequirements, findRole } from '../../matrix/packages.js';
import type { Hint } from '../../model/constraint.js';
import { cudaOfTag } from '../../model/version.js';
import { condaManifest, parseMatchSpec } from '../manifests/conda-packages.js';
import type { Declared } from '../manifests/manifest.js';
import { parsePipArguments, wordsOf } from '../manifests/pip-arguments.js';
import { type Place, tryRequirement } from '../manifests/requirement.js';
import { isWithin, nameOf, pathFrom } from '../tree.js';
import type { Document } from './documents.js';

/** What a document's commands install. */
export interface Commands {
  document: Document;
  requirements: Declared[];
  /** From conda, under their names on PyPI, where they may not be. */
  condaRequirements: Declared[];
  /** The lines of the block of commands that installs the project itself, less those marked optional. */
  mainLines: Set<number>;
  versions: Hint[];
  /** The requirements files and environment files that they name. */
  files: string[];
  /** The packages that they install with apt, and with conda, as they name them. */
  system: { apt: string[]; conda: string[] };
  /** The setup.py scripts that they run by a path, each with the `cd` targets that lead up to it. */
  setups: { script: string; after: string[] }[];
}

interface Clone {
  url: string;
  folder: string;
  revision?: string;
}

const COMMAND =
  /\b(?:pip[\d.]*|mim) +install\b|\bapt(?:-get)? +(?:-\S+ +){0,9}install\b|\b(?:conda|mamba|micromamba) +(?:env +)?(?:install|create|update)\b|\bgit +(?:clone|checkout)\b|\bsetup\.py +(?:build +)?(?:install|develop)\b|(?<![\w-])cd /;
const COMMAND_START =
  /^([$>%!] ?|\(\w+\) |[A-Z_]+=\S* |sudo (?:-\w )?)*(uv |python|pip|mim|conda|mamba|micromamba|git|cd|apt)/;
const MAX_VISITED = 20;
const OPTIONAL = /#.*\b(optional\w*|if|only|or|for)\b/i;
const OTHER_HARDWARE = /(?<![a-z])rocm|\+cpu|whl\/(cpu|xpu)|cpuonly|nightly|--pre\b/i;

/** The values of these options, and the words that are neither options nor their values. */
function partition(words: readonly string[], options: RegExp): { values: Map<string, string>; rest: string[] } {
  const values = new Map<string, string>();
  const rest: string[] = [];
  for (let i = 0; i < words.length; i++) {
    const [word = '', assigned] = words[i]?.startsWith('--') ? (words[i]?.split('=') ?? []) : [words[i]];
    if (options.test(word)) values.set(word, assigned ?? words[++i] ?? '');
    else if (!word.startsWith('-')) rest.push(word);
  }
  return { values, rest };
}

class CommandReader {
  readonly found: Commands;
  private readonly clones: Clone[] = [];
  private folder = '.';
  private readonly visited: string[] = [];

  constructor(
    document: Document,
    private readonly matrix: Matrix,
  ) {
    this.found = {
      document,
      requirements: [],
      condaRequirements: [],
      mainLines: new Set(),
      versions: [],
      files: [],
      setups: [],
      system: { apt: [], conda: [] },
    };
  }

  read(command: string, place: Place): void {
    const match = COMMAND.exec(command);
    if (!match || OTHER_HARDWARE.test(command)) return;
    const verb = match[0];
    const words = wordsOf(command.slice(match.index + verb.length).replace(/\s(#|\d?>\s|\|).*/, ''));
    if (verb.startsWith('cd')) this.cd(words[0] ?? '');
    else if (verb.startsWith('apt')) this.found.system.apt.push(...words.map((word) => word.replace(/[=:].*/, '')));
    else if (verb.endsWith('clone')) this.clone(words);
    else if (verb.endsWith('checkout')) this.checkout(words);
    else if (verb.startsWith('setup'))
      this.setup(wordsOf(command.slice(0, match.index + 'setup.py'.length)).at(-1) ?? '', place);
    else if (/^(pip|mim)/.test(verb)) this.pip(words, place);
    else this.conda(words, place);
  }

  private cd(target: string): void {
    this.folder = this.inClone(target)?.path ?? '.';
    this.visited.push(target);
  }

  private setup(script: string, place: Place): void {
    if (script.includes('/')) this.found.setups.push({ script, after: this.visited.slice(-MAX_VISITED) });
    this.pip(['.'], place);
  }

  /** The clone that a path leads into, from the present folder or else from where it was made. */
  private inClone(written: string): { clone: Clone; path: string } | undefined {
    const relative = written.replace(/^\/+/, '');
    for (const path of [pathFrom(this.folder, relative), pathFrom('.', relative.replace(/^(\.\.\/)+/, ''))]) {
      const clone = path && this.clones.findLast(({ folder }) => isWithin(folder, path));
      if (clone) return { clone, path };
    }
    return undefined;
  }

  private clone(words: readonly string[]): void {
    const { values, rest } = partition(words, /^(-b|--branch|--depth)$/);
    const [url, target] = rest;
    const folder = url && pathFrom('.', target?.replace(/^\/+/, '') ?? nameOf(url.replace(/(\.git)?\/?$/, '')));
    this.folder = '.';
    if (url?.startsWith('https://') && folder && folder !== '.') {
      this.clones.push({ url, folder, revision: values.get('-b') ?? values.get('--branch') });
    }
  }

  private checkout(words: readonly string[]): void {
    const clone = this.inClone('.')?.clone;
    if (clone && words[0] && !words[0].startsWith('-')) clone.revision = words[0].replace(/^tags\//, '');
  }

  private pip(words: readonly string[], place: Place): void {
    const { entries, requirementFiles, indexes, options } = parsePipArguments(words);
    // `pip install requirements.txt` is a common slip for -r.
    const slips = entries.map(({ text }) => text).filter((text) => text.endsWith('.txt'));
    this.found.files.push(...[...requirementFiles, ...slips].flatMap((file) => pathFrom('.', file) ?? []));
    for (const { text: written, editable } of entries) {
      // What follows -e is a folder, never a name on PyPI.
      const text = editable && /^\w[\w.-]*(\[|$)/.test(written) ? `./${written}` : written;
      const inClone = /^\.|\//.test(text) && !text.includes('://') ? this.inClone(text.replace(/\[.*/, '')) : undefined;
      const requirement = inClone ? this.fromClone(inClone.clone, inClone.path, place) : tryRequirement(text, place);
      if (!requirement || /[$<{]\w/.test(requirement.url ?? '')) continue;
      const name = findRole(this.matrix, 'pip', requirement.name)?.pypi ?? requirement.name;
      const unisolated = options.includes('no-build-isolation') || undefined;
      this.found.requirements.push({
        ...requirement,
        name,
        editable: editable || undefined,
        unisolated,
        alone: options.includes('no-deps') || undefined,
        suggested: true,
      });
      const cuda = name === 'torch' && cudaOfTag([text, ...indexes.map(({ url }) => url)].join(' '));
      if (cuda)
        this.found.versions.push({
          subject: 'cuda',
          specifier: `==${cuda}`,
          origin: { label: `CUDA ${cuda}`, ...place },
        });
    }
  }

  private fromClone({ url, folder, revision }: Clone, path: string, place: Place): Declared | undefined {
    const subdirectory = path.slice(folder.length + 1);
    return tryRequirement(
      `git+${url}${revision ? `@${revision}` : ''}${subdirectory && `#subdirectory=${subdirectory}`}`,
      place,
    );
  }

  private conda(words: readonly string[], place: Place): void {
    const { values, rest } = partition(words, /^(-[cnpf]|--(channel|name|prefix|file))$/);
    const file = pathFrom('.', values.get('-f') ?? values.get('--file') ?? '..');
    if (file) this.found.files.push(file);
    const specs = rest.flatMap((word) => parseMatchSpec(word, place) ?? []);
    this.found.system.conda.push(...specs.map(({ name }) => name));
    const { requirements, versions, conda } = condaManifest(this.found.document.file, specs, [], this.matrix);
    const others = asRequirements(this.matrix, conda?.packages ?? []);
    this.found.condaRequirements.push(...[...requirements, ...others].map((each) => ({ ...each, suggested: true })));
    this.found.versions.push(...versions);
  }
}

/** In a guide, a command stands between backquotes, or on a line of its own. */
function commandsIn(text: string, { kind }: Document): string[] {
  const pieces =
    kind === 'guide' && text.includes('`') ? (text.match(/`[^`]+`/g) ?? []).map((code) => code.slice(1, -1)) : [text];
  return pieces
    .filter((code) => kind !== 'guide' || COMMAND_START.test(code))
    .flatMap((code) => code.split(/&&|\|\||;(?=[\s;]|$)/));
}

export function readCommands(document: Document, matrix: Matrix): Commands {
  const reader = new CommandReader(document, matrix);
  const { found } = reader;
  const blocks = [{ lines: [] as number[], isMain: false }];
  let isOptional = false;
  for (const { text, line } of document.lines) {
    if (/^(```|~~~)/.test(text)) blocks.push({ lines: [], isMain: false });
    if (text === '' || /^[#`~]/.test(text)) isOptional = OPTIONAL.test(text);
    if (!COMMAND.test(text)) continue;
    const [files, requirements] = [found.files.length, found.requirements.length];
    for (const command of commandsIn(text, document)) reader.read(command, { file: document.file, line });
    const block = blocks.at(-1);
    // Fences alternate, so every other block is prose.
    if (!block || blocks.length % 2 === 1 || isOptional || OPTIONAL.test(text)) continue;
    block.lines.push(line);
    block.isMain ||=
      found.files.length > files || found.requirements.slice(requirements).some(({ path }) => path === '.');
  }
  return { ...found, mainLines: new Set(blocks.find(({ isMain }) => isMain)?.lines) };
}
