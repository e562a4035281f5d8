import { failedBuildIn, isClash } from '../../lock/messages.js';
import type { Requirement } from '../../model/dependencies.js';
import type { Change } from '../../model/repair.js';
import { withRepairs } from '../../steps/repairs.js';
import type { Attempt, Job } from '../attempt.js';
import type { Failure } from '../failure.js';
import { forClash } from './clash.js';
import { forImport } from './imports.js';
import type { Notes, Situation } from './situation.js';
import { forSourceBuild } from './source-build.js';
import { missingPackage, missingSystemPackages, unknownAptPackage } from './tables.js';

export type { Advice } from './situation.js';

function requirementsOf({ request: { project }, matrix }: Job, { repairs }: Attempt): readonly Requirement[] {
  return project ? withRepairs(project, repairs, matrix).dependencies.requirements : [];
}

/** The changes that may cure a failure, the likeliest and least invasive first. Each is found only when asked for. */
export async function* proposals(job: Job, attempt: Attempt, failure: Failure, notes: Notes): AsyncGenerator<Change> {
  const situation: Situation = { job, attempt, failure, notes, requirements: requirementsOf(job, attempt) };
  const { log, imported, stage } = failure;
  const unbuilt = failedBuildIn(log);
  if (imported) yield* forImport(situation, imported);
  else if (stage === 'prove') return;
  else if (unbuilt) yield* forSourceBuild(situation, unbuilt);
  else if (isClash(log)) yield* forClash(situation);
  else {
    // The project's own setup.py or extension failed, or apt did.
    yield* unknownAptPackage(log, job.request.project?.dependencies.systemPackages ?? []);
    yield* missingSystemPackages(log, job.matrix);
    yield* missingPackage(situation, /No module named '?([\w.]+)/.exec(log)?.[1]);
  }
}
