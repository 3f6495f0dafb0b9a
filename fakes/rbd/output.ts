export const lines = (...texts: string[]): string => texts.map((text) => `${text}\n`).join('');

export const json = (value: unknown): string => lines(JSON.stringify(value));

/** Every column is padded, the last one too. */
export function table(rows: string[][]): string {
  const widths = rows[0]!.map((_, column) => Math.max(...rows.map((row) => row[column]!.length)));
  return lines(...rows.map((row) => row.map((cell, column) => cell.padEnd(widths[column]!)).join('  ')));
}

/** Such as `8 MiB` or `1.5 GiB`, in at most seven characters. */
export function sizeText(bytes: number): string {
  let power = 0;
  while (bytes >= 1024 ** (power + 1)) power++;
  const amount = bytes / 1024 ** power;
  const unit = power === 0 ? 'B' : `${'KMGTPE'[power - 1]}iB`;
  return `${amount.toFixed(Number.isInteger(amount) || amount >= 9.95 ? 0 : 1)} ${unit}`;
}

/** As C's `ctime` in UTC: `Fri Dec  4 05:05:10 2026`. */
export function timeText(time: Date): string {
  const [weekday, day, month, year, clock] = time.toUTCString().split(/,? /);
  return `${weekday} ${month} ${String(Number(day)).padStart(2)} ${clock} ${year}`;
}
