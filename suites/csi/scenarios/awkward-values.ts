// Ordinary values that break a driver which builds a command line or an option string from them.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path/posix';
import { notApplicable, Violation } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import type { Rpc } from '../../../harness/protocol/csi.js';
import { csiSpec } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { Owner } from '../fixtures/owners.js';
import type { TestVolume } from '../fixtures/volume.js';
import { advertises, dataPath } from '../needs.js';

const about =
  'If the calls fail with a plain value too, the driver takes no such value at all, and the scenario is skipped.';

const REFUSED = /^(INVALID_ARGUMENT|UNAUTHENTICATED|PERMISSION_DENIED)/;

/** Tries the awkward value, and only if that fails a plain one, to learn whether the value was the cause. */
async function takes(
  t: CsiContext,
  awkward: string,
  attempt: (value: string) => Promise<unknown>,
): Promise<string | undefined> {
  const failureOf = (value: string): Promise<Violation | undefined> =>
    attempt(value).then(
      () => undefined,
      (error: unknown) =>
        error instanceof Violation && !error.details.fatal ? error : Promise.reject(error),
    );
  const failure = await failureOf(awkward);
  if (!failure) return undefined;
  await t.csi.cleanUp();
  if (await failureOf('plain')) throw notApplicable(`the driver takes no such value at all: ${failure.seen}`);
  if (REFUSED.test(failure.seen)) return 'refused as invalid';
  throw new Violation(`${failure.expected}, as with a plain value`, failure.seen, {
    cost: failure.details.cost,
  });
}

/** A value with all that a shell or an option parser reads. If a shell does run it, that only makes `marker`. */
const awkwardText = (marker: string): string => `a b,noexec,c=d$e"f'g\\h$(touch ${marker})`;

/** Gives a path that nothing has, and a check that it is still so. */
async function marker(t: CsiContext): Promise<[string, () => Promise<void>]> {
  const path = join(await t.node.stagingFolder(), 'ran');
  const mustNotExist = async (): Promise<void> => {
    if (t.node.whyMountsAreHidden || (await t.node.files.kind(path)) === 'nothing') return;
    throw new Violation('a value to stay text', 'that a shell ran a command in it', {
      cost: {
        impact: 'exposure',
        consequence: 'Whoever can write such a value runs commands as root on the node.',
      },
    });
  };
  return [path, mustNotExist];
}

/** Sets a volume up with these changes to each call, and checks that it works and has no option that a value spelt. */
async function setUp(t: CsiContext, volume: TestVolume, changesFor: (rpc: Rpc) => object): Promise<void> {
  if (!t.profile.serves('NodePublishVolume')) return volume.attach(changesFor('ControllerPublishVolume'));
  await t.given(Owner.publish);
  await volume.attach(changesFor('ControllerPublishVolume'));
  await volume.stage(changesFor('NodeStageVolume'));
  const publication = await volume.publish(changesFor('NodePublishVolume'));
  if (t.node.whyMountsAreHidden) return;
  await publication.mustBeInPlace();
  if (publication.isBlock || !(await t.node.optionsAt(publication.path)).includes('noexec')) return;
  await volume.release();
  // The backend's own mount may have that option.
  if ((await t.node.optionsAt((await volume.publish()).path)).includes('noexec')) return;
  throw new Violation('a value to stay one value', 'that a part of it became a mount option');
}

export const awkwardScenarios: CsiScenario[] = [
  scenario({
    id: 'csi/awkward/secrets',
    title: 'A secret with commas, quotes, spaces and dollar signs works like any other',
    level: 'interop',
    source: csiSpec('Secrets Requirements'),
    impact: 'outage',
    consequence: 'With a generated password, no volume is made or mounted.',
    advice: 'Pass secrets in a file or a variable, and never through a shell or a list of options.',
    about: `Without --secrets it sends a user name and such a password. With them it adds a key, and changes none of yours. ${about}`,
    needs: [advertises('CreateVolume')],
    after: ['csi/create-volume/repeated'],
    catches: ['password-goes-into-options', 'secret-goes-through-shell'],
    async run(t) {
      const [path, mustNotExist] = await marker(t);
      const { keyring } = t.shared;
      const tag = randomBytes(6).toString('hex');
      const outcome = takes(t, awkwardText(path), async (value) => {
        const extra: Record<string, string> = t.settings.inputs.secrets
          ? { 'kubeproof-extra': tag + value }
          : { username: 'kubeproof', password: tag + value };
        const changesFor = (rpc: Rpc): object => ({ secrets: { ...keyring.for(rpc), ...extra } });
        const volume = await t.volumes.shared();
        await t.csi.ok('CreateVolume', { ...volume.request, ...changesFor('CreateVolume') });
        await setUp(t, volume, changesFor);
      });
      return outcome.finally(mustNotExist);
    },
  }),
  scenario({
    id: 'csi/awkward/parameters',
    title: 'A parameter with commas, quotes, spaces and dollar signs works, or is INVALID_ARGUMENT',
    level: 'interop',
    source: csiSpec('CreateVolume', 850),
    impact: 'outage',
    consequence:
      'A class with such a label or description makes claims that stay Pending, or pods that do not start.',
    advice: 'Pass each value as an argument of its own, and never through a shell.',
    about: `It adds a parameter \`description\`. ${about}`,
    needs: [advertises('CreateVolume')],
    catches: ['parameter-goes-through-shell'],
    async run(t) {
      const [path, mustNotExist] = await marker(t);
      const outcome = takes(t, awkwardText(path), async (description) => {
        const { parameters } = await t.volumes.request();
        await setUp(t, await t.volumes.create({ parameters: { description, ...parameters } }), () => ({}));
      });
      return outcome.finally(mustNotExist);
    },
  }),
  scenario({
    id: 'csi/awkward/mount-options',
    title: 'A mount option with a quoted comma, as an SELinux context has, works or is INVALID_ARGUMENT',
    level: 'interop',
    source: csiSpec('CreateVolume', 938),
    impact: 'outage',
    consequence: 'On a node with SELinux, or with such an option in the class, no pod starts.',
    advice: 'Pass mount_flags on as they are, and split none at a comma.',
    about: `The option starts with X-, which mount takes for a comment. ${about}`,
    needs: [dataPath, advertises('CreateVolume')],
    after: ['csi/publish/mount-flags'],
    catches: ['mount-options-are-split'],
    run: (t) =>
      takes(t, '"system_u:object_r:container_file_t:s0:c1,c2"', async (value) => {
        const volume = await t.volumes.shared('mount');
        volume.usage = {
          ...volume.usage,
          mountFlags: [...(volume.usage.mountFlags ?? []), `X-kubeproof.context=${value}`],
        };
        await setUp(t, volume, () => ({}));
      }),
  }),
];
