// Keeps what the rules for every reply found during the run, for their scenarios to report at its end.
import { BinaryReader } from '@bufbuild/protobuf/wire';
import type { StepRecord } from '../../../harness/model/scenario.js';
import { CSI_METHODS, type Request } from '../../../harness/protocol/csi.js';
import { stepOf, type AnyAnswer, type Exchange } from '../client/exchange.js';
import type { RequestSecrets } from '../client/secrets.js';
import type { SpecVersion } from '../options.js';
import { checkFields, type FieldRule } from './fields.js';
import { Memory, type MemoryRule } from './memory.js';

export type AuditRule =
  | FieldRule
  | MemoryRule
  | 'error-message'
  | 'error-details'
  | 'error-code'
  | 'secret-in-reply'
  | 'secret-in-log'
  | 'race-code'
  | 'mount-after-error'
  | 'has-topology';

export interface AuditFinding {
  message: string;
  scenarios: string[];
  step?: StepRecord;
  logLine?: string;
}

export type Flag<Rule extends AuditRule = AuditRule> = (rule: Rule, what: string) => void;

const KEPT_PER_RULE = 8;

/** So much of the log is searched again with the lines that follow it. */
const LOG_OVERLAP = 1024;

/** Whether a google.rpc.Status has any `details`, its field 3. Libraries may send one without. */
function hasDetails(status: Buffer): boolean {
  const reader = new BinaryReader(status);
  try {
    while (reader.pos < reader.len) {
      const [number, type] = reader.tag();
      if (number === 3) return true;
      reader.skip(type);
    }
    return false;
  } catch {
    return true;
  }
}

export class Audit {
  readonly #findings = new Map<AuditRule, Map<string, AuditFinding>>();
  /** The rules that have had something to judge, of those that apply to only some replies. */
  readonly checked = new Set<AuditRule>();
  readonly #memory = new Memory(this.checked);
  readonly #sentNegatives = new Set<string>();
  readonly #newLines: string[] = [];
  #logEnd = '';
  replies = 0;
  /** Another program than the target is answering. */
  isPaused = false;

  constructor(
    private readonly keyring: RequestSecrets,
    private readonly version: SpecVersion | undefined,
  ) {}

  /** Keeps the first finding of each kind. */
  note(rule: AuditRule, kind: string, describe: () => AuditFinding): void {
    if (this.isPaused) return;
    const kept = this.#findings.get(rule) ?? new Map<string, AuditFinding>();
    if (!kept.has(kind) && kept.size < KEPT_PER_RULE) this.#findings.set(rule, kept.set(kind, describe()));
  }

  findings(rule: AuditRule): AuditFinding[] {
    return [...(this.#findings.get(rule)?.values() ?? [])];
  }

  inspect(exchange: Exchange, answer: AnyAnswer): void {
    const { rpc, scenario } = exchange;
    this.replies++;
    const { requiredBytes = 0n } = (exchange.request as Request<'CreateVolume'>).capacityRange ?? {};
    if (requiredBytes < 0n) this.#sentNegatives.add(String(requiredBytes));
    const flag: Flag = (rule, what) => {
      // A negative size that we sent ourselves has a scenario of its own, and may stay in lists for a while.
      if (rule === 'negative' && this.#sentNegatives.has(what.split(' ').at(-1)!)) return;
      this.note(rule, `${rpc} ${what.split(' ')[0]}`, () => ({
        message: `${rpc}: ${what}`,
        scenarios: [scenario],
        step: stepOf(exchange),
      }));
    };
    const scan = (where: string, text: string): void => {
      for (const { key } of this.keyring.leaksIn(text))
        flag('secret-in-reply', `${where} holds the secret '${key}'`);
    };
    if (answer.code.startsWith('CODE_')) flag('error-code', `${answer.code} is no canonical gRPC code`);
    if (answer.code !== 'OK') this.checked.add('error-message');
    // A library gives that answer itself, for a call that is newer than the driver.
    if (answer.code !== 'OK' && answer.code !== 'UNIMPLEMENTED' && answer.message.trim() === '')
      flag('error-message', `${answer.code} comes with no message`);
    if (answer.details && hasDetails(answer.details))
      flag('error-details', `${answer.code} comes with details`);
    scan('status.message', answer.message);
    for (const message of answer.messages) {
      checkFields(CSI_METHODS[rpc].output, message, {
        flag,
        version: this.version,
        onText: scan,
        onMessage: (name, inner) => this.#memory.see(name, inner, rpc, flag),
      });
    }
    if (answer.code === 'OK') this.#memory.forgetDeleted(exchange);
  }

  /** Lines that come together are searched together: that is quicker, and a secret may span them. */
  inspectLogLine(line: string, scenarios: string[]): void {
    if (!this.isPaused && this.#newLines.push(line) === 1) queueMicrotask(() => this.#searchLog(scenarios));
  }

  #searchLog(scenarios: string[]): void {
    const text = [this.#logEnd, ...this.#newLines.splice(0)].join('\n');
    this.#logEnd = text.slice(-LOG_OVERLAP);
    for (const leak of this.keyring.leaksIn(text)) {
      this.note('secret-in-log', leak.key, () => ({
        message: `a log line with the secret '${leak.key}'`,
        scenarios,
        logLine: leak.lines(),
      }));
    }
  }
}
