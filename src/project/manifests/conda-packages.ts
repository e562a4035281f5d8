import type { Matrix } from '../../matrix/matrix.js';
import { findRole } from '../../matrix/packages.js';
import { type CondaPackage, normalizeName } from '../../model/dependencies.js';
import { pinnedVersion } from '../../model/specifier.js';
import { cudaOfTag } from '../../model/version.js';
import { emptyManifest, type Manifest, type MatchSpec } from './manifest.js';
import { cleanSpecifier, malformed, type Place, tryRequirement } from './requirement.js';
import type { Line } from './requirements-file.js';

const MATCH_SPEC = /^(?:([\w./:-]+)::)?(\w[\w.-]*)\s*(?:\[(.*)\])?\s*([\w\s.,*+|<>=!~]*)$/;

function rangeOf(version: string): string {
  // Of alternatives, the last is usually the newest.
  const clauses = (version.split('|').at(-1) ?? '').split(',').map((clause) => {
    const [, operator, number = '', star] = /^([<>=!~]*)(.*?)(\.?\*)?$/.exec(clause) ?? [];
    if (!number) return '';
    if (operator && operator !== '=') return operator + number + (star ? '.*' : '');
    // conda's "=1.11" takes any 1.11.x.
    return `==${number}${star || /^\d+(\.\d+)?$/.test(number) ? '.*' : ''}`;
  });
  // Versions such as openssl's 1.1.1s are not PEP 440, and bind nothing here.
  return cleanSpecifier(clauses.join(',')) ?? '';
}

/** One of conda's match specifications: "pytorch=1.11", "conda-forge::numpy >=1.20", "python=3.9.18=h955ad1f_0". */
export function parseMatchSpec(text: string, place: Place): MatchSpec | undefined {
  const [, channel, name, brackets = '', rest = ''] = (text.length < 500 && MATCH_SPEC.exec(text.trim())) || [];
  if (!name) return undefined;
  const tight = rest
    .trim()
    .replace(/([<>=!~,|])\s+/g, '$1')
    .replace(/\s+([,|])/g, '$1');
  const [version = '', build] = tight.split(/\s+|(?<=[\w*])=(?!=)/);
  if (!/^([<>=!~]*[\d*]|$)/.test(version)) return undefined;
  const inBrackets = (key: string): string | undefined => new RegExp(`${key}=['"]?([^'"\\]]+)`).exec(brackets)?.[1];
  return {
    name: name.toLowerCase(),
    specifier: rangeOf(version || (inBrackets('version') ?? '')),
    channel: channel?.replace(/\/(linux-\w+|noarch)$/, ''),
    build: build ?? inBrackets('build'),
    origin: { label: name.toLowerCase() + version, ...place },
  };
}

function cudaOf({ specifier, build = '' }: MatchSpec, role: string | undefined): string | undefined {
  if (role !== 'toolkit') return /cuda(\d+\.\d)/.exec(build)?.[1] ?? cudaOfTag(build.replace('cuda', 'cu'));
  return /^==(\d+\.\d+)/.exec(specifier)?.[1];
}

/** Sorts conda's packages into versions asked for, those that pip must install, and those left to conda. */
export function condaManifest(
  file: string,
  specs: readonly MatchSpec[],
  channels: string[],
  matrix: Matrix,
): Manifest & Required<Pick<Manifest, 'conda'>> {
  const conda = { channels, specs, packages: [] as CondaPackage[], exported: false, foreign: false };
  const manifest = { ...emptyManifest(file), conda };
  for (const spec of specs) {
    const { build, ...entry } = spec;
    const { role, pypi } = findRole(matrix, 'conda', normalizeName(entry.name)) ?? {};
    const { specifier, origin } = entry;
    const cuda = role === 'toolkit' || pypi === 'torch' ? cudaOf(spec, role) : undefined;
    if (cuda) manifest.versions.push({ subject: 'cuda', specifier: `==${cuda}`, origin });
    if (entry.name === 'python' && specifier) manifest.versions.push({ subject: 'python', specifier, origin });
    conda.foreign ||= role === 'windows' || role === 'macos';
    conda.exported ||= conda.foreign || role === 'exported';
    const name = pypi ?? normalizeName(entry.name);
    if (role === 'pip' || build === 'pypi_0') {
      const requirement = tryRequirement(name + specifier, origin);
      if (requirement) manifest.requirements.push({ ...requirement, origin, prebuilt: build !== 'pypi_0' });
    } else if (!role || role === 'package' || role === 'program') {
      conda.packages.push(entry);
    }
  }
  // What conda installed of setuptools says nothing of what the project needs.
  if (conda.exported)
    manifest.requirements = manifest.requirements.filter(
      ({ name, specifier }) => name !== 'setuptools' || !pinnedVersion(specifier),
    );
  return manifest;
}

export function matchSpecsOf(file: string, lines: readonly Line[]): MatchSpec[] {
  return lines.map(({ text, line }) => {
    const spec = parseMatchSpec(text, { file, line });
    if (!spec) throw malformed(text, 'is not a conda package', { file, line });
    return spec;
  });
}

/** What `conda list --export` writes, often to requirements.txt. */
export function readCondaList(file: string, lines: readonly Line[], matrix: Matrix): Manifest {
  return condaManifest(file, matchSpecsOf(file, lines), [], matrix);
}
