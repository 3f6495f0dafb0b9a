import { UsageError } from '../harness/model/outcomes.js';
import { deselector } from '../harness/runner/run-job.js';
import { prepare, type TargetRequest } from '../harness/runner/run-target.js';
import { withinShard } from '../harness/runner/shards.js';
import { modesOf } from '../harness/runner/suite-files.js';
import { createWorkspace, releaseWorkspace } from '../harness/sandbox/workspace.js';
import { alignColumns } from '../reports/text.js';

async function selectedRows(target: TargetRequest): Promise<string[][]> {
  const { suite, options } = target;
  if (target.setUp && !target.plan)
    throw new UsageError(
      `--dry-run starts nothing, and ${target.label} is known only once its 'before' and 'fakes' have run`,
    );
  const workspace = createWorkspace();
  const { plan } = await prepare(target, workspace).finally(() => releaseWorkspace(workspace));
  const { mode, profile, only = [], skip = [] } = plan;
  const { scenarios } = (await modesOf(suite))[mode]!;
  const selection = {
    only: [...only, ...(options.only ?? [])],
    skip: [...skip, ...(options.skip ?? [])],
    profile,
  };
  const deselected = withinShard(options.shard, scenarios, deselector(selection));
  return scenarios.filter((scenario) => !deselected(scenario)).map(({ id, title }) => [id, title]);
}

/** Prints the scenarios that a run of these targets selects. It starts and calls none of them. */
export async function printSelection(targets: TargetRequest[]): Promise<void> {
  const rows = (await Promise.all(targets.map(selectedRows))).flat();
  if (rows.length === 0) throw new UsageError('no scenario is selected');
  console.log(alignColumns(rows).join('\n'));
}
