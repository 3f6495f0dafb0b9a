// How a mock runs a command that reads nothing and prints text. It may run a thousand, and Node takes longer to fork than they take to work.
import { spawn, type ChildProcessByStdio } from 'node:child_process';
import { on } from 'node:events';
import type { Socket } from 'node:net';
import { quoteCommand } from '../harness/support/shell-words.js';

type Shell = ChildProcessByStdio<Socket, Socket, null>;

const idle = new Set<Shell>();

/** It is in the mock's process group, so that a kill takes it too, and it ends when the mock does. */
function startShell(): Shell {
  const env = { ...process.env, LC_ALL: 'C' };
  const shell = spawn('/bin/sh', { env, stdio: ['pipe', 'pipe', 'ignore'] }) as Shell;
  // Either error closes its output, and that fails the command.
  shell.on('error', () => {}).unref();
  shell.stdin.on('error', () => {});
  shell.stdout.setEncoding('utf8');
  shell.stdout.on('close', () => idle.delete(shell));
  return shell;
}

/** Has a waiting shell run the command, and gives its output. An error has the command's `code` and `stderr`. */
export async function tool(...command: string[]): Promise<string> {
  const line = quoteCommand(command);
  if (line.includes('\0')) throw new Error(`an argument of ${command[0]} has a NUL byte`);
  const [shell = startShell()] = idle;
  idle.delete(shell);
  shell.stdout.ref();
  shell.stdin.write(`{ e=$(exec ${line} </dev/null 2>&1 >&3 3>&-); } 3>&1; printf '\\0%s\\0%s\\0' $? "$e"\n`);
  let said = '';
  for await (const [text] of on(shell.stdout, 'data', { close: ['close'] })) {
    said += text;
    if (said.split('\0').length < 4) continue;
    shell.stdout.unref();
    idle.add(shell);
    break;
  }
  const [stdout = '', code = 'no status', stderr = 'its shell has ended'] = said.split('\0');
  if (code === '0') return stdout.trim();
  throw Object.assign(new Error(`${line} failed: ${stderr}`), { code, stderr });
}
