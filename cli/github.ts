// --github: what a step of GitHub Actions shows on its job's page.
import { relative } from 'node:path';
import { UsageError } from '../harness/model/outcomes.js';
import { flag } from '../harness/options/spec.js';
import { statsOfFile } from './earlier-reports.js';

export const github = flag("in GitHub Actions: write the job's summary, and annotate the failures");

export function stepSummaryFile(): string {
  const file = process.env.GITHUB_STEP_SUMMARY;
  if (file) return file;
  throw new UsageError(
    '--github needs the variable GITHUB_STEP_SUMMARY, which GitHub Actions sets. With sudo, add --preserve-env',
  );
}

/** GitHub wants a file's path from the root of the repository, whichever folder the step runs in. */
export function pathInRepository(file: string): string | undefined {
  const path = relative(process.env.GITHUB_WORKSPACE ?? '', file);
  return statsOfFile(file) && !path.startsWith('../') ? path : undefined;
}
