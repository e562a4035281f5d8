import { printable, printableLines } from '../model/text.js';
import { describeStep, type SmokeStep } from '../smoke/steps.js';
import { colors } from './output.js';

const MARKS = {
  passed: colors.green('passed '),
  failed: colors.red('FAILED '),
  'not-run': colors.yellow('not run'),
};

function formatStep(step: SmokeStep, mark: string, showsOutput: boolean): string {
  const lines = [step.detail?.split('\n', 1)[0], showsOutput && step.output].flatMap((text) =>
    text ? printableLines(text).split('\n') : [],
  );
  return [`${mark}  ${printable(describeStep(step))}`, ...lines.map(colors.dim)].join('\n           ');
}

/** `shown` names the steps whose output was printed as they ran. An advisory step that fails is only a warning. */
export function formatSteps(
  { steps, advisorySteps = [] }: { steps: readonly SmokeStep[]; advisorySteps?: readonly SmokeStep[] },
  shown: readonly string[],
): string {
  const advisoryMarks = { ...MARKS, failed: colors.yellow('warning') };
  return [
    ...steps.map((step) => formatStep(step, MARKS[step.status], !shown.includes(step.name))),
    ...advisorySteps.map((step) => formatStep(step, advisoryMarks[step.status], true)),
  ].join('\n');
}
