import { isGenerated } from '../../host/generated-file.js';
import { isForOtherSystem } from '../manifests/names.js';
import type { Line } from '../manifests/requirements-file.js';
import { readNotebook } from '../python/notebook.js';
import { mainNotebooksOf } from '../sources/entries.js';
import { childOf, type Tree } from '../tree.js';

/** A file that tells people how to install the project. */
export interface Document {
  file: string;
  kind: 'guide' | 'script' | 'dockerfile';
  /** With continued lines joined. */
  lines: Line[];
}

const MAX_LINE = 4000;
const MAX_DOCUMENTS = 24;

/** Strongest first. */
const KINDS: { kind: Document['kind']; folders: string[]; names: RegExp }[] = [
  { kind: 'guide', folders: ['.'], names: /^readme(\.(md|markdown|rst|txt))?$/i },
  {
    kind: 'guide',
    folders: ['.', 'docs', 'doc', 'docs/en'],
    names: /^(install(ation)?|setup|environment|prepare_env|get(ting)?[-_]started)\.(md|rst)$/i,
  },
  {
    kind: 'script',
    folders: ['.', 'scripts', 'tools'],
    names: /^(.*[-_])?(setup|install|env(ironment)?|requirements|deps)([-_].*)?\.(ba)?sh$/i,
  },
  {
    kind: 'dockerfile',
    folders: ['.', 'docker', 'Docker'],
    names: /^(dockerfile([-_.](?!dockerignore)[\w.-]*)?|.*\.dockerfile)$/i,
  },
];

function linesOf(text: string, kind: Document['kind']): Line[] {
  const lines: Line[] = [];
  let open: Line | undefined;
  for (const [index, raw] of text.split('\n').entries()) {
    const content = raw.replace(/[\t\u00a0]/g, ' ').trim();
    if (kind !== 'guide' && content.startsWith('#')) continue;
    const current = open ?? { text: '', line: index + 1 };
    if (!open) lines.push(current);
    open = content.endsWith('\\') ? current : undefined;
    if (current.text.length < MAX_LINE)
      current.text += (open ? `${content.slice(0, -1)} ` : content).slice(0, MAX_LINE);
  }
  return lines;
}

export function readDocuments(tree: Tree): Document[] {
  const found = KINDS.flatMap(({ kind, folders, names }) =>
    folders.flatMap((folder) =>
      tree
        .namesIn(folder)
        .filter((name) => names.test(name))
        .map((name) => ({ kind, file: childOf(folder, name) })),
    ),
  );
  const documents = found.slice(0, MAX_DOCUMENTS).flatMap(({ kind, file }) => {
    const text = tree.skim(file);
    return isGenerated(text) || isForOtherSystem(file) ? [] : { file, kind, lines: linesOf(text, kind) };
  });
  const notebooks = mainNotebooksOf(tree).map(
    (file): Document => ({ file, kind: 'script', lines: readNotebook(tree, file).shell }),
  );
  return [...documents, ...notebooks];
}
