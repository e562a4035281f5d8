import { BUILD_CODES } from './codes/build.js';
import { CHOICE_CODES } from './codes/choice.js';
import { COMPATIBILITY_CODES } from './codes/compatibility.js';
import { DEPENDENCY_CODES } from './codes/dependency.js';
import { INSPECT_CODES } from './codes/inspect.js';
import { LINT_CODES } from './codes/lint.js';
import { REPORT_CODES } from './codes/report.js';
import { SMOKE_CODES } from './codes/smoke.js';
import { SOURCE_CODES } from './codes/source.js';

/** Every finding code, for all commands. */
export const CATALOGUE = {
  ...COMPATIBILITY_CODES,
  ...CHOICE_CODES,
  ...DEPENDENCY_CODES,
  ...SOURCE_CODES,
  ...INSPECT_CODES,
  ...LINT_CODES,
  ...REPORT_CODES,
  ...SMOKE_CODES,
  ...BUILD_CODES,
};

export type FindingCode = keyof typeof CATALOGUE;
