import { UsageError } from '../harness/model/outcomes.js';
import type { Shard } from '../harness/model/report.js';
import {
  duration,
  flag,
  integer,
  path,
  repeatable,
  text,
  under,
  type OptionSpec,
} from '../harness/options/spec.js';

const MOST_SHARDS = 1000;

const shard: OptionSpec<Shard> = {
  ...text('I/N', 'run the Ith of N parts; kubeproof report merges their JSON reports'),
  pattern: String.raw`^\d+/\d+$`,
  parse(value) {
    const [index = 0, count = 0] = /^(\d+)\/(\d+)$/.exec(value)?.slice(1).map(Number) ?? [];
    if (index >= 1 && index <= count && count <= MOST_SHARDS) return { index, count };
    throw new UsageError(`'${value}' is not I/N with 1 <= I <= N <= ${MOST_SHARDS}, such as 2/3`);
  },
};

/** Where the reports go. Each key is a format of `reports/formats.ts`. */
export const reportOptions = under('Reports', {
  tap: path('FILE', 'write a TAP report; - is standard output'),
  junit: path('FILE', 'write a JUnit report'),
  json: path('FILE', 'write a JSON report'),
  html: path('FILE', 'write a report as one HTML page'),
  markdown: path('FILE', "write a Markdown summary, for a CI job's page"),
});

/** These may differ from target to target in a config file. */
export const targetOptions = {
  only: repeatable(text('GLOB', 'run only the scenarios whose ID matches')),
  skip: repeatable(text('GLOB', 'leave out the scenarios whose ID matches')),
  scenarios: repeatable(path('FILE', 'a JavaScript module with scenarios of your own')),
  knownFailures: path('FILE', 'a list of scenarios that are expected to fail'),
  strict: flag('fail on a broken recommendation too'),
  requireAll: flag('exit 2 if the machine cannot run a scenario'),
  timeout: duration('how long to wait for each answer of the target, such as 30s'),
  jobs: integer('how many scenarios run side by side', 1, 256),
};

export const mockOptions = {
  defect: repeatable(text('NAME', 'give the mock this defect')),
  variation: repeatable(text('NAME', 'give the mock this unusual but legal behaviour')),
};

export const runWideOptions = {
  ...reportOptions,
  verbose: flag('list passes and skips too, and show every failure with all of its evidence'),
  seed: integer('the seed of all random choices', 0),
  shard,
};

export const commonOptions = {
  ...targetOptions,
  ...runWideOptions,
  config: path('FILE', 'read options and targets from a YAML or JSON file'),
};

/** Of `kubeproof run`. */
export const runCommandOptions = {
  ...mockOptions,
  target: repeatable(text('NAME', 'run only this target of the config file')),
  ...commonOptions,
};
