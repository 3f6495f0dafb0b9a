// Stands between a user's scenario and its tools, so that a mistake in it is never taken for the target's failure.
import { inspect } from 'node:util';
import type { ZodType } from 'zod';
import { STATUS_NAMES } from '../../harness/grpc/status.js';
import { checked, documentOf } from '../../harness/input/schema.js';
import { CannotRun, errnoOf, messageOf, Skip, UsageError, Violation } from '../../harness/model/outcomes.js';
import { formatDuration } from '../../harness/options/units.js';
import { didYouMean } from '../../harness/support/nearest.js';
import { packageRoot } from '../../harness/support/version.js';
import { TIMED_OUT, within, type Deadline } from '../../harness/support/wait.js';

const OUR_CODE = new URL('dist/', packageRoot).href;

/** The lines of a stack that are in the user's files. */
function framesOf(error: unknown): string[] {
  const lines = error instanceof Error ? (error.stack?.split('\n') ?? []) : [];
  return lines
    .filter((line) => /^\s+at .*:\d+/.test(line) && !line.includes(OUR_CODE) && !/[( ]node:/.test(line))
    .map((line) => line.replace('?es-module', ''));
}

const EQUALITY = /^(==|strictEqual|deepEqual|deepStrictEqual)$/;

export const show = (value: unknown): string =>
  inspect(value, { breakLength: Infinity, compact: true, depth: 6 });

const isCode = (value: unknown): boolean => STATUS_NAMES.some((name) => name === value);

/** Why an assertion could not have held with any target, if it could not. */
function whyCannotHold({ actual, expected, operator }: Record<string, unknown>): string | undefined {
  if (actual instanceof Promise) return 'it compares a promise: await that first';
  if (!EQUALITY.test(String(operator))) return undefined;
  const values = [actual, expected];
  const [code, other] = isCode(actual) ? values : values.toReversed();
  if (isCode(code) && !isCode(other) && /^(string|number)$/.test(typeof other) && other !== '')
    return `it compares a code with ${inspect(other)}, which is none.${didYouMean(String(other), STATUS_NAMES)}`;
  const areScalars = values.every((value) => /^(string|number|bigint)$/.test(typeof value));
  return areScalars && /strict/i.test(String(operator)) && typeof actual !== typeof expected
    ? `it compares the ${typeof actual} ${inspect(actual)} with the ${typeof expected} ${inspect(expected)}`
    : undefined;
}

/** A call of a tool that gives a promise. */
interface Call {
  name: string;
  place: Error;
  ended: Promise<unknown>;
  hasEnded?: boolean;
  isAwaited?: boolean;
}

/** What other code asks of any object, to learn what it is. */
export const isProbe = (key: string | symbol): key is symbol =>
  typeof key === 'symbol' || key === 'then' || key === 'toJSON';

export class Guard {
  readonly #calls = new Set<Call>();
  /** The first error that has to end the scenario, even if its code catches it. */
  #final?: Error;
  #isCutOff = false;

  mistake(message: string, place = new Error()): never {
    throw this.#keep(new CannotRun(`a mistake in the scenario: ${message}`, framesOf(place)));
  }

  /** Gives what `read` makes of an argument of the tool `name`. What it refuses is a mistake. */
  argument<T>(name: string, read: () => T): T {
    try {
      return read();
    } catch (error) {
      if (error instanceof UsageError) this.mistake(`${name}: ${error.message.replace(/^: /, '')}`);
      throw error;
    }
  }

  checked<T>(name: string, schema: ZodType<T>, value: unknown): T {
    return this.argument(name, () => checked(schema, documentOf(value, '')));
  }

  /** An object for the scenario. Reading a member that it lacks is a mistake, and so is a call that nobody awaits. */
  wrap<T extends object>(name: string, members: T): T {
    const entries = Object.entries(members).map(([key, member]: [string, unknown]) => [
      key,
      typeof member === 'function' ? (...args: unknown[]) => this.#call(key, () => member(...args)) : member,
    ]);
    const keys = Object.keys(members);
    return new Proxy(Object.fromEntries(entries) as T, {
      get: (target, key) =>
        key in target || isProbe(key)
          ? Reflect.get(target, key)
          : this.mistake(
              `${name} has no '${String(key)}'.${didYouMean(key, keys) || ` It has ${keys.join(', ')}`}`,
            ),
    });
  }

  /** Runs some of the user's code. Whatever that throws becomes one of the runner's outcomes. */
  async attempt<T>(code: () => T | Promise<T>): Promise<T> {
    try {
      return await code();
    } catch (error) {
      throw this.#keep(this.#outcomeOf(error));
    }
  }

  /** As `attempt`, for steps whose failure says nothing of the scenario's rule, even if it is a crash. */
  setUp<T>(code: () => T | Promise<T>): Promise<T> {
    return this.attempt(code).catch((error: unknown) => {
      if (!(error instanceof Violation)) throw error;
      if (this.#final instanceof Violation) this.#final = undefined;
      throw this.#keep(new CannotRun(`its set-up failed: ${error.message}`, error.details.log));
    });
  }

  /** Runs the whole scenario. */
  async run(code: () => unknown, deadline: Deadline): Promise<unknown> {
    this.#isCutOff = false;
    const ending = this.attempt(code).then(
      (value) => ({ value }),
      (error: Error) => ({ error }),
    );
    const ended = await within(ending, deadline).catch((error: Error) => ({ error }));
    const open = [...this.#calls].find(({ isAwaited, hasEnded }) => !isAwaited || !hasEnded);
    // What is still under way must not make anything after the clean-up.
    this.#isCutOff = true;
    await within(Promise.all([...this.#calls].map((call) => call.ended)), deadline).catch(() => {});
    if (this.#final) throw this.#final;
    if (ended === TIMED_OUT)
      throw new CannotRun(
        `the scenario did not end within its 'timeLimit' of ${formatDuration(deadline.timeoutMs)}`,
      );
    if ('error' in ended) throw ended.error;
    if (open) this.#notAwaited(open);
    return ended.value;
  }

  #notAwaited({ name, place }: Call): never {
    this.mistake(`it did not await ${name}()`, place);
  }

  #keep(error: Error): Error {
    const isFinal =
      error instanceof Violation ? error.details.fatal : error instanceof Skip || error instanceof CannotRun;
    if (isFinal) this.#final ??= error;
    return error;
  }

  #call(name: string, tool: () => unknown): unknown {
    // Never to settle: an error could end the worker from a timer of the user's.
    if (this.#isCutOff) return new Promise(() => {});
    const place = new Error();
    const result = tool();
    if (!(result instanceof Promise)) return result;
    const ended = result
      .catch((error: Error) => this.#keep(error))
      .then(() => {
        call.hasEnded = true;
        if (call.isAwaited) this.#calls.delete(call);
      });
    const call: Call = { name, place, ended };
    this.#calls.add(call);
    return new Proxy(result, {
      get: (promise, key) => {
        if (key !== 'then' && key !== 'catch' && key !== 'finally')
          return key in promise || isProbe(key) ? Reflect.get(promise, key) : this.#notAwaited(call);
        call.isAwaited = true;
        return promise[key].bind(promise);
      },
    });
  }

  #outcomeOf(error: unknown): Error {
    if (error instanceof Violation || error instanceof Skip || error instanceof CannotRun) return error;
    if (errnoOf(error) !== 'ERR_ASSERTION')
      return new CannotRun(`the scenario threw: ${messageOf(error)}`, framesOf(error));
    const assertion = error as Record<string, unknown>;
    const reason = whyCannotHold(assertion);
    if (reason) this.mistake(reason, error as Error);
    const { expected, actual, operator, generatedMessage } = assertion;
    // Node's own message for these is a diff of several lines.
    const isDiff = generatedMessage && EQUALITY.test(String(operator));
    const message = isDiff ? undefined : messageOf(error).replace(/\s+/g, ' ').trim();
    return new Violation(show(expected), show(actual), { message });
  }
}
