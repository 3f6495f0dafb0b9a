// The mock driver runs a thousand mount commands in one run, and Node takes longer to fork than they take to work.
import { spawn, type ChildProcessByStdio } from 'node:child_process';
import { on } from 'node:events';
import type { Socket } from 'node:net';
import { quoteCommand } from '../../harness/support/shell-words.js';

type Shell = ChildProcessByStdio<Socket, Socket, null>;

const idle = new Set<Shell>();

/** It is in the driver's process group, so that a kill takes it too, and it ends when the driver does. */
function startShell(): Shell {
  const env = { ...process.env, LC_ALL: 'C' };
  const shell = spawn('/bin/sh', { env, stdio: ['pipe', 'pipe', 'ignore'] }) as Shell;
  shell.unref();
  shell.stdout.setEncoding('utf8');
  // Either error closes its output, and that fails the command.
  for (const emitter of [shell, shell.stdin]) emitter.on('error', () => {});
  shell.stdout.on('close', () => idle.delete(shell));
  return shell;
}

/** Has a waiting shell run the command, and gives the last line of its output, which comes after any warning. */
export async function inShell(...command: string[]): Promise<string> {
  const [shell = startShell()] = idle;
  idle.delete(shell);
  shell.stdout.ref();
  shell.stdin.write(`${quoteCommand(command)} </dev/null 2>&1; printf '\\0%s\\0' $?\n`);
  let said = '';
  for await (const [text] of on(shell.stdout, 'data', { close: ['close'] })) {
    const [output, code, end] = (said += text).split('\0');
    if (end === undefined) continue;
    shell.stdout.unref();
    idle.add(shell);
    if (code === '0') return output!.trim().split('\n').at(-1)!;
    break;
  }
  throw new Error(`${quoteCommand(command)} failed: ${said.split('\0')[0]!.trim()}`);
}
