// Which modes the target and the machine have.
import { blockedBy, CannotRun, notAdvertised, Skip, Violation } from '../../../harness/model/outcomes.js';
import { UndoStack } from '../../../harness/support/undo-stack.js';
import { TIMED_OUT, within } from '../../../harness/support/wait.js';
import { whyMachineLacks, type ProxyMode } from './kernel-rules.js';
import type { Rig } from './rig.js';

/** If iptables mode takes longer than this to sync, nftables mode is tried beside it. */
const HEAD_START_MS = 2000;

const REFUSES_MODE =
  /invalid value|unknown (proxy )?mode|unsupported|not supported|not available|requires kernel|version must be/i;

export const loadsId = (mode: ProxyMode): string => `kube-proxy/${mode}/loads`;

async function attempt(rig: Rig, mode: ProxyMode): Promise<Skip | Violation | undefined> {
  const lack = await whyMachineLacks(mode);
  if (lack) return lack;
  const undo = new UndoStack();
  try {
    const proxy = await rig.start(
      { mode, nodes: [{ ips: ['192.168.1.1'] }], families: ['IPv4'], watchTools: true },
      undo,
    );
    try {
      await proxy.sync();
      return undefined;
    } catch (error) {
      if (!(error instanceof Violation)) throw error;
      const { exit, log } = proxy.process;
      await proxy.process.kill();
      const refusal = log.tail(2).findLast((line) => line.includes(mode) && REFUSES_MODE.test(line));
      if (exit && refusal) return notAdvertised(`${mode} mode (${refusal.trim()})`);
      return new Violation(error.expected, error.seen, { log: log.tail() });
    }
  } finally {
    await undo.unwind();
  }
}

/** Starts the target once in a mode, with one IPv4 Service. Gives what went wrong, if anything did. */
export const tryMode = (rig: Rig, mode: ProxyMode): Promise<Skip | Violation | undefined> =>
  rig.share(`trial of ${mode}`, () => attempt(rig, mode));

export async function whyNot(rig: Rig, mode: ProxyMode): Promise<Skip | undefined> {
  const trouble = await tryMode(rig, mode);
  return trouble instanceof Violation ? blockedBy(loadsId(mode)) : trouble;
}

/** The mode for the scenarios that need no particular one: kube-proxy's default, if that works. */
export async function usualMode(rig: Rig): Promise<ProxyMode> {
  const first = tryMode(rig, 'iptables');
  if ((await within(first, { timeoutMs: HEAD_START_MS })) === TIMED_OUT)
    tryMode(rig, 'nftables').catch(() => {});
  if (!(await first)) return 'iptables';
  const troubles = [await first, await tryMode(rig, 'nftables')];
  if (!troubles[1]) return 'nftables';
  const violation = troubles.find((trouble) => trouble instanceof Violation);
  if (violation) {
    throw new CannotRun(
      `${rig.target.command[0]} is not a kube-proxy, or never syncs. ${violation.message}`,
      violation.details.log,
    );
  }
  throw troubles.find((trouble) => trouble instanceof Skip && trouble.reason === 'machine') ?? troubles[1];
}
