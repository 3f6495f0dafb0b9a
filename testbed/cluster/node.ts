// A node of the cluster: a machine, a container runtime on runc, and a real kubelet.
import { copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ignoring } from '../../fakes/api-server/client.js';
import { serveEngine } from '../../fakes/cri/runtime.js';
import type { GrpcServer } from '../../harness/grpc/server.js';
import { formatDuration } from '../../harness/options/units.js';
import { detachLoopDevices, loopDevicesOnDisks } from '../../harness/sandbox/loop-devices.js';
import { DISK, nodePathOf, type Machine } from '../containers/machine.js';
import { RuncEngine, type RuncOptions } from '../containers/runc.js';
import type { RunningContainer } from '../containers/running-container.js';
import { BASE_CONFIGURATION, flagsFor, merged, pathsIn } from '../kubelet/configuration.js';
import { SupervisedProcess, type ProcessOwner } from '../process.js';
import { GO_TUNING, type ControlPlane } from './control-plane.js';
import { DNS_IP } from './dns.js';
import { KUBELET_ROOT } from './node-needs.js';

const START_MS = 180_000;

export interface NodeOptions extends RuncOptions {
  ip: string;
  controlPlane: ControlPlane;
}

export class ClusterNode {
  readonly name: string;
  readonly machine: Machine;
  readonly kubelet: SupervisedProcess;
  #engine?: RuncEngine;
  #cri?: GrpcServer;

  constructor(
    private readonly options: NodeOptions,
    owner: ProcessOwner,
  ) {
    this.name = options.nodeName;
    this.machine = options.machine;
    this.kubelet = new SupervisedProcess(`the kubelet of ${this.name}`, owner);
    owner.defer(() => this.powerOff());
  }

  /** Those that the kubelet has not removed yet, running or not. */
  get containers(): RunningContainer[] {
    return [...(this.#engine?.containers.values() ?? [])];
  }

  /** Starts its machine, its runtime and its kubelet, and waits until it is ready. */
  async boot(): Promise<void> {
    const { criSocket } = pathsIn(this.machine.layout.disk.path);
    await this.machine.boot();
    rmSync(criSocket, { force: true });
    this.#engine = new RuncEngine(this.options);
    this.#cri = await serveEngine(criSocket, KUBELET_ROOT, this.#engine);
    await this.startKubelet();
  }

  async startKubelet(): Promise<void> {
    const { cluster, version } = this.options.controlPlane;
    const minorVersion = Number(version.split('.')[1]);
    const folder = this.machine.layout.disk.path;
    const configuration = merged(BASE_CONFIGURATION, {
      contentType: null,
      clusterDNS: [DNS_IP],
      clusterDomain: 'cluster.local',
      resolvConf: `${DISK}/resolv.conf`,
      maxPods: 250,
      // A container that has ended would otherwise wait for up to five minutes.
      ...(minorVersion >= 32 && {
        featureGates: { KubeletCrashLoopBackOffMax: true },
        crashLoopBackOff: { maxContainerRestartPeriod: '2s' },
      }),
    });
    writeFileSync(pathsIn(folder).config, JSON.stringify(configuration));
    writeFileSync(join(folder, 'resolv.conf'), `nameserver ${DNS_IP}\n`);
    copyFileSync(cluster.kubeconfig, pathsIn(folder).kubeconfig);
    const flags = [
      ...flagsFor({ ...pathsIn(DISK), root: KUBELET_ROOT }, this.name, minorVersion),
      `--node-ip=${this.options.ip}`,
      '--v=0',
    ];
    const isReady = async (): Promise<boolean | undefined> =>
      (await cluster.find('Node', this.name))?.status?.conditions?.some(
        ({ type, status }) => type === 'Ready' && status === 'True',
      );
    await cluster.patchStatus('Node', this.name, { conditions: [] }).catch(ignoring('NotFound'));
    await this.kubelet.launch(this.machine.enter([nodePathOf('kubelet'), ...flags]), {
      env: {
        ...GO_TUNING,
        NOTIFY_SOCKET: undefined,
        WATCHDOG_USEC: undefined,
        HTTPS_PROXY: undefined,
        https_proxy: undefined,
      },
    });
    await this.kubelet.ready(isReady, {
      timeoutMs: START_MS,
      fastestMs: 100,
      slowestMs: 200,
      early: 'before its node was ready',
      late: `did not report its node ready within ${formatDuration(START_MS)}`,
    });
  }

  /** As a loss of power: its processes, its mounts and its loop devices are gone, and its disk stays. */
  async powerOff(): Promise<void> {
    for (const container of this.containers) container.endedBy ??= 'scenario';
    await this.kubelet.kill();
    await this.machine.powerOff();
    await this.#cri?.close();
    this.#engine = undefined;
    await detachLoopDevices(() => loopDevicesOnDisks([this.machine.layout.disk.device]));
  }
}
