// The tools that no file of examples/ uses.
import tap from 'tap';
import { withoutRuleTools } from '../suites/kube-proxy/support.js';
import { withoutNamespaces, withoutRoot } from '../support/cli.js';
import { expectOutcomes } from './own-scenarios.js';

tap.jobs = 2;

const KUBELET = 'const kubelet = await startKubelet();';

tap.test('a kubelet is offered plugins and restarted, and runs commands', { skip: withoutNamespaces }, (t) =>
  expectOutcomes(t, 'kubelet', 'startKubelet, eventually', [
    [
      `${KUBELET} assert.deepEqual({ ...(await kubelet.offerPlugin()) }, { pluginRegistered: true, error: '' });
       const { pluginRegistered, error } = await kubelet.offerPlugin({ type: 'Other' });
       return pluginRegistered + ' ' + error`,
      'pass',
      /^false .*'Other'/,
    ],
    [
      `${KUBELET} const volume = await kubelet.addCsiVolume();
       const pod = await kubelet.addPod({ volumes: { data: volume.source } });
       await pod.started();
       const { targetPath } = volume.calls('NodePublishVolume')[0];
       const mounted = async () => (await kubelet.exec(['findmnt', '-no', 'FSTYPE', targetPath])).stdout;
       await kubelet.restart(async () => {
         await pod.delete();
         assert.equal(await mounted(), 'tmpfs\\n');
       });
       await pod.gone();
       await eventually(() => assert.equal(volume.calls('NodeUnstageVolume')[0]?.outcome, 'OK'));
       assert.equal(await mounted(), '');
       const { code, stderr } = await kubelet.exec(['sh', '-c', 'echo no >&2; exit 3']);
       return code + stderr`,
      'pass',
      /^3no/,
    ],
    [`${KUBELET} await kubelet.restart(() => kubelet.exec(['no-such']))`, 'error', /no program no-such$/],
    [
      `${KUBELET} await kubelet.addCsiVolume({ csiDriver: { requiresRepublished: true } })`,
      'error',
      /addCsiVolume: 'csiDriver.requiresRepublished' is no field/,
    ],
    [
      `${KUBELET} await kubelet.addPod({ spec: { securityContext: { fsgroup: 1 } } })`,
      'error',
      /addPod: 'spec.securityContext.fsgroup' is no field/,
    ],
  ]),
);

const RBD = `${KUBELET} const image = await kubelet.addRbdImage();`;

tap.test('an RBD image is mapped for its pod, and released after it', { skip: withoutRoot }, async (t) => {
  await expectOutcomes(t, 'volumes', 'startKubelet, eventually', [
    [
      `${RBD} assert.ok(!image.isMapped());
       const pod = await kubelet.addPod({ volumes: { data: image.source } });
       (await import('node:fs')).writeFileSync((await pod.folderOf('data')) + '/ours', '');
       assert.ok(image.isMapped());
       await kubelet.restart(() => pod.delete({ force: true }));
       await eventually(() => assert.ok(!image.isMapped()))`,
      'pass',
    ],
  ]);
  const mock = { variation: 'no-rbd-plugin' };
  await expectOutcomes(t, 'volumes', 'startKubelet', [[RBD, 'skip', /no RBD plugin/]], { mock });
});

const PROXY = `const proxy = await startProxy({ mode: 'nftables' });`;

tap.test('a kube-proxy shows its rules, and is reached from each side', { skip: withoutRuleTools }, (t) =>
  expectOutcomes(t, 'kube-proxy', 'startProxy', [
    [
      `${PROXY} const spec = { externalTrafficPolicy: 'Local' };
       const service = await proxy.addService({ type: 'LoadBalancer', spec });
       const to = { address: service.balancerIP('IPv6'), port: service.port };
       assert.equal((await proxy.connect(to)).source, proxy.clientIP('IPv6'));
       await service.update({ pods: [{ remote: true }] });
       for (const from of ['pod', 'node'])
         assert.equal((await proxy.connect({ ...to, from })).address, service.podIP(0, 'IPv6'));
       assert.equal((await proxy.exec(['nft', 'list', 'tables'])).stdout.match(/kube-proxy/g).length, 2);
       assert.ok((await proxy.rules()).includes(service.clusterIP()));
       await proxy.cluster.delete('Service', service.name);
       await proxy.sync();
       assert.ok(!(await proxy.rules()).includes(service.clusterIP() + ' '))`,
      'pass',
    ],
    [
      `${PROXY} await proxy.addService({ spec: { sessionaffinity: 'ClientIP' } })`,
      'error',
      /addService: 'spec.sessionaffinity' is no field/,
    ],
    [
      `${PROXY} await proxy.cluster.patch('Node', 'node-1', { spec: { unschedulable: 'true' } })`,
      'error',
      /patch: 'spec.unschedulable' must be true or false/,
    ],
  ]),
);

const CLUSTER = `const cluster = (address) => ({
  nodes: [{ name: 'a', addresses: [address] }],
  services: [{ name: 'b', family: 'IPv4', address: '192.0.2.1', ports: [{ protocol: 'TCP', port: 80, nodePort: 30080 }] }],
});`;

tap.test(
  'a gateway runs commands, and one that is cut short gives no verdict',
  { skip: withoutRuleTools },
  (t) =>
    expectOutcomes(t, 'nft', 'rulesets', [
      [
        `const gateway = await rulesets[0].load(); assert.match(await gateway.rules(), /dnat/);
         await gateway.exec(['nft', 'flush', 'ruleset']); assert.equal(await gateway.rules(), '')`,
        'pass',
      ],
      [`await (await rulesets[0].load()).exec(['yes'])`, 'error', /^exec: yes wrote too much output$/],
    ]),
);

tap.test('a controller gets a failed call, and is killed', { skip: withoutRuleTools }, async (t) => {
  await expectOutcomes(t, 'nft:controller', 'follow, failNextCall, kill, cluster: api', [
    [
      `${CLUSTER} await follow(cluster('10.1.0.1')); failNextCall(); await follow(cluster('10.1.0.2'));
       await kill(); await follow(cluster('10.1.0.3'));
       const node = await api.find('Node', 'a');
       await api.apply(node);
       return node.status.addresses.map(({ address }) => address).join()`,
      'pass',
      /10\.1\.0\.3/,
    ],
  ]);
});

tap.test('a registrar is signalled, and launched again', { skip: withoutNamespaces }, (t) =>
  expectOutcomes(t, 'registrar', 'launch, eventually', [
    [
      `const first = await launch(); assert.equal(first.exit(), undefined);
       first.signal('SIGTERM'); await eventually(() => assert.equal(first.exit()?.code, 0));
       const second = await launch(); await second.notify({ pluginRegistered: false, error: 'no' });
       await eventually(() => assert.equal(second.exit()?.code, 1))`,
      'pass',
    ],
  ]),
);
