import assert from 'node:assert/strict';
import { defineScenario } from 'kubeproof';

export default defineScenario({
  suite: 'cluster',
  id: 'acme/volume/runs-programs',
  title: 'A pod can run a program that it has copied to its volume',
  catches: ['mounts-with-noexec'],
  async run({ forEachClass }) {
    await forEachClass(async ({ createClaim, startPod }) => {
      const pod = await startPod({ mounts: { data: await createClaim() } });
      const { code, output } = await pod.exec('cp /bin/true /data && /data/true');
      assert.equal(code, 0, output);
    });
  },
});
