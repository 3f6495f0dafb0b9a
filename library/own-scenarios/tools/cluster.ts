import { zod } from '../../../harness/input/schema.js';
import { Claim } from '../../../suites/cluster/claim.js';
import type { Context } from '../../../suites/cluster/context.js';
import type { Fixture } from '../../../suites/cluster/fixture.js';
import { forEachClass } from '../../../suites/cluster/for-each.js';
import { TestPod } from '../../../suites/cluster/test-pod.js';
import { persistentVolumes } from '../../../suites/cluster/sources.js';
import type { ClassTools, ClusterPod, ClusterTools } from '../../tools/cluster.js';
import type { Guard } from '../guard.js';
import type { ToolFactory } from './common.js';

function classTools(fixture: Fixture, guard: Guard): ClassTools {
  const z = zod();
  const claims = new Map<string, Claim>();
  const accessMode = z
    .enum(['ReadWriteOnce', 'ReadWriteOncePod', 'ReadWriteMany', 'ReadOnlyMany'])
    .optional();
  const claimOptions = z.strictObject({
    block: z.boolean().optional(),
    bytes: z.int().min(1).optional(),
    accessMode,
  });
  const ownClaim = z.custom<Claim>(
    (value) => claims.has((value as Claim | undefined)?.name ?? ''),
    'must be a claim of createClaim',
  );
  const podOptions = z.strictObject({ mounts: z.record(z.string(), ownClaim), node: z.string().optional() });
  return guard.wrap<ClassTools>('the class', {
    className: fixture.storageClass.metadata.name,
    async createClaim(given = {}) {
      const { accessMode: mode = 'ReadWriteOnce', ...options } = guard.checked(
        'createClaim',
        claimOptions,
        given,
      );
      const claim = await Claim.create(fixture, { ...options, accessModes: [mode] });
      claims.set(claim.name, claim);
      return { name: claim.name };
    },
    async startPod(given) {
      const { mounts, node } = guard.checked('startPod', podOptions, given);
      const entries = Object.entries(mounts).map(([path, { name }]): [string, Claim] => [
        path,
        claims.get(name)!,
      ]);
      const pod = await TestPod.start(fixture, { mounts: Object.fromEntries(entries), node });
      return guard.wrap<ClusterPod>('the pod', {
        name: pod.name,
        node: pod.node.name,
        async exec(line) {
          const { status, output } = await pod.try(
            guard.checked('exec', z.string().regex(/^.*$/, 'must be one line'), line),
          );
          return { code: status, output };
        },
        delete: () => pod.delete(),
      });
    },
  });
}

export const deploymentTools: ToolFactory<Context, ClusterTools> = (context, { guard }) => ({
  async forEachClass(use) {
    // A user's ID need not be fit for the name of an object.
    const id = `cluster/own/${context.id
      .toLowerCase()
      .replace(/[^a-z]+/g, '-')
      .replace(/^-|-$/g, '')
      .slice(0, 40)}`;
    const run = (fixture: Fixture): Promise<void> => use(classTools(fixture, guard));
    await forEachClass({ id, title: '', source: persistentVolumes('Using'), catches: [], run }).run({
      ...context,
      id,
    });
  },
});
