import type { Requirement } from '../../model/dependencies.js';
import type { Attempt, Job } from '../attempt.js';
import type { Failure } from '../failure.js';

export interface Advice {
  /** Options to add to the command. */
  overrides?: string[];
  /** What they would do, as a sentence. */
  reason?: string;
}

/** What repairs note down for the report, in case none of them helps. */
export interface Notes {
  tried: string[];
  advice: Advice;
}

/** What a repair is given to work from. */
export interface Situation {
  job: Job;
  attempt: Attempt;
  failure: Failure;
  /** The project's requirements, with the repairs so far. */
  requirements: readonly Requirement[];
  notes: Notes;
}

/** The user has chosen this package's version by flag or in cudafit.json, and no repair may change that. */
export function isUsersChoice({ job }: Situation, name: string): boolean {
  const { requirements = [], overridden = [] } = job.request.project?.dependencies ?? {};
  return (
    overridden.includes(name) && requirements.every((each) => each.name !== name || each.specifier !== '' || each.url)
  );
}

/** Whether a manifest bounds this package, as against a README's suggestion or no bound at all. */
export function isDeclaredPin({ requirements }: Situation, name: string): boolean {
  return requirements.some(
    (each) => each.name === name && /==|<|~=/.test(each.specifier) && !each.suggested && each.origin.file,
  );
}
