import { Skip, UsageError } from '../../harness/model/outcomes.js';
import type { Settings, Suite } from '../../harness/model/suite.js';
import { duration, integer, path, size } from '../../harness/options/spec.js';
import {
  deploymentOptions,
  findClusterPrograms,
  planDeployment,
  type DeploymentSettings,
} from '../../testbed/cluster/options.js';
import type { TestDriver } from './test-driver.js';

const options = {
  ...deploymentOptions,
  testdriver: path('FILE', "the testdriver.yaml of Kubernetes' e2e, to state what is otherwise found out"),
  pods: integer(
    'how many pods with a volume each cluster/scale/many-pods runs at once (default: 10)',
    1,
    200,
  ),
  volumeSize: size('the size of each claim (default: 1Gi)'),
  patience: duration(
    'fail once the driver has repeated one refusal or crash for this long (default: --timeout)',
  ),
};

export type ClusterSettings = Settings<typeof options> &
  DeploymentSettings & {
    /** What `plan` has read from `testdriver`. */
    stated?: TestDriver;
    /** Where the machine cannot have a cluster, or is too slow for one, that is no fault of the mock's. */
    isMock?: boolean;
  };

export const suite: Suite<typeof options> = {
  name: 'cluster',
  summary: 'test a CSI driver from its own manifests, under real Kubernetes',
  options,
  takes: {},
  programs: [
    { name: 'runc', debianPackage: 'runc', neededFor: "a cluster's containers" },
    { name: 'mkfs.ext4', debianPackage: 'e2fsprogs', neededFor: "the disks of a cluster's nodes" },
  ],
  module: new URL('./modes.js', import.meta.url),
  async plan(settings: ClusterSettings) {
    const { testdriver, manifests, isMock } = settings;
    const stated =
      testdriver === undefined ? undefined : (await import('./test-driver.js')).readTestDriver(testdriver);
    const plan = await planDeployment({
      ...settings,
      manifests: manifests && [...manifests, ...(stated?.classFiles ?? [])],
    });
    const programs = findClusterPrograms(settings);
    if (programs instanceof Skip && !isMock) throw new UsageError(programs.message);
    return { ...plan, mode: 'cluster', settings: { ...plan.settings, stated } };
  },
};
