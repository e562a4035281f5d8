import { builtinMatrix as matrix } from '../../../src/matrix/builtin.js';
import type { Row } from '../../../src/matrix/matrix.js';
import { tagOfCuda, withoutLocalTag } from '../../../src/model/version.js';
import { type ListedWheel, listWheels } from '../../refresh/package-index.js';
import type { Archs } from '../arch-flags.js';
import { configuredPipIndex } from '../pip-index.js';

const PYPI = 'https://pypi.org/simple';
const REAL_INDEX = 'https://download.pytorch.org/whl/';
const PROJECTS = ['torch', 'torchvision', 'torchaudio'] as const;
type Project = (typeof PROJECTS)[number];

/** A file of the stand-in index. */
export interface Offer {
  filename: string;
  /** With its local tag, if the variant gives it one. */
  version: string;
  /** PyPI's wheel of the same release. */
  original: ListedWheel;
  /** Only for a CUDA build of torch itself. */
  archs?: Archs;
}

const listings = new Map<Project, Promise<ListedWheel[]>>();

function pypiWheels(project: Project): Promise<ListedWheel[]> {
  const listing = listings.get(project) ?? configuredPipIndex().then((index = PYPI) => listWheels(index, project));
  listings.set(project, listing);
  listing.catch(() => listings.delete(project));
  return listing;
}

/** A row with no index is one that plans take from PyPI; PyTorch's index has it too, in its CUDA version's folder. */
function buildsOf(variant: string): (Row<'torchCpuBuilds'> & { archs?: Archs })[] {
  return [
    ...matrix.torchBuilds
      .filter((row) => (row.index ?? REAL_INDEX + tagOfCuda(row.cuda)) === REAL_INDEX + variant)
      .map((row) => ({ ...row, archs: row })),
    ...matrix.torchCpuBuilds.filter((row) => row.index === REAL_INDEX + variant),
  ];
}

/** The files that the matrix gives a variant, such as cu113 or cpu, as far as PyPI has the same release. */
export async function offersOf(variant: string, name: string): Promise<Offer[]> {
  const project = PROJECTS.find((each) => each === name);
  const builds = buildsOf(variant);
  if (!project || !builds.length) return [];
  const originals = await pypiWheels(project);
  const offers = builds.flatMap((build): Offer[] => {
    const version = project === 'torch' ? build.pipVersion : build[project];
    if (!version || build.onlyOnPypi?.some((each) => each === project)) return [];
    return originals
      .filter((wheel) => wheel.version === withoutLocalTag(version) && wheel.platform === build.platform)
      .filter(({ python }) => !python || build.pythons.includes(python))
      .map((original) => ({
        filename: original.filename.replace(`-${original.version}-`, `-${version}-`),
        version,
        original,
        ...(project === 'torch' && { archs: build.archs }),
      }));
  });
  return [...new Map(offers.map((offer) => [offer.filename, offer])).values()];
}
