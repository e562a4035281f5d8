import type { Matrix, Row } from '../matrix/matrix.js';

type Model = Row<'gpus'>;

/** Memory, form factor, slice and marketing: none of these changes the chip. */
const NOISE = new RegExp(
  [
    /\bmig \d.*/,
    /-\d+[abcq]\b/,
    /(?<![a-z\d])\d+ ?(?:gi?b?|mi?b)\b/,
    /(?:with )?max[- ]?q(?: design)?/,
    /\b(?:sxm\d?|pcie?|nvl\d*|hbm\d?e?|dgxs|fhhl|ls|lhr|oem|oc|fe|sff|nvgpu|tm|active)\b/,
    /\(r\)|laptop|mobile|notebook|gpu|graphics|generation|edition|workstation|server|embedded|founders|lovelace/,
    /nvidia|corporation|developer kit/,
  ]
    .map((pattern) => pattern.source)
    .join('|'),
  'g',
);
/** People get these wrong, so they only break ties. */
const SERIES = /geforce|tesla|quadro|gtx|rtx|gt(?=[\s\d-])|grid|jetson/g;
/** These pick one of the cards that share a number. */
const MARKERS = /pro|ada|blackwell|pascal|maxwell|kepler/g;

interface Reading {
  core: string;
  series: string[];
  markers: string[];
}

export function compact(name: string): string {
  return name.toLowerCase().replace(/[^a-z\d]/g, '');
}

function read(name: string): Reading {
  const words = name.toLowerCase().replaceAll('_', ' ').replace(NOISE, ' ');
  return {
    core: compact(words.replace(SERIES, ' ').replace(MARKERS, ' ')),
    series: words.match(SERIES) ?? [],
    markers: words.match(MARKERS) ?? [],
  };
}

/** The name without its series and trimmings: "a100d" for "GRID A100D-40C". */
export function coreOf(name: string): string {
  return read(name).core;
}

const withoutLetter = (core: string): string => core.replace(/^[a-z](?=\d)/, '');

/** Reading every name costs more than the rest of a look-up, and only those with the same number can match. */
function modelsNumberedLike(text: string, matrix: Matrix): Model[] {
  const number = /\d{1,4}/.exec(text)?.[0] ?? '';
  const start = number.slice(0, 2);
  return matrix.gpus.filter(({ name }) => name.includes(start) && name.replace(/\D/g, '').includes(number));
}

/** The model whose whole name this is, in any case and spacing. */
export function exactModel(name: string, matrix: Matrix): Model | undefined {
  const typed = compact(name).replace(/^nvidia/, '');
  return modelsNumberedLike(name, matrix).find((model) => compact(model.name) === typed);
}

/** Every model that a name may mean, the plainest first. */
export function matchingModels(name: string, matrix: Matrix): Model[] {
  const typed = read(name);
  const familyOf = (model: Model): string =>
    matrix.architectures.find((row) => row.capability === model.capability)?.family.toLowerCase() ?? '';
  // People drop the letter of an A6000 or a P4000, but a dropped letter alone is never enough to pick a card.
  let found = modelsNumberedLike(typed.core, matrix)
    .map((model) => ({ model, ...read(model.name) }))
    .filter(
      ({ core, markers, model }) =>
        (core === typed.core || withoutLetter(core) === typed.core) &&
        typed.markers.every((marker) => markers.includes(marker) || familyOf(model).startsWith(marker)),
    );
  const inSeries = found.filter(({ series }) => typed.series.every((word) => series.includes(word)));
  if (inSeries.length) found = inSeries;
  if (!found.some(({ core }) => core === typed.core)) return [];
  return found.map(({ model }) => model).sort((a, b) => a.name.length - b.name.length);
}
