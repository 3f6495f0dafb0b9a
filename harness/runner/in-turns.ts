import type { Reporter, RunEvent } from '../model/report.js';

export interface Turn {
  report: Reporter;
  end(): void;
}

/** Reporters for targets that run side by side. The events of each are held until all before it have ended. */
export function inTurns(count: number, report: Reporter): Turn[] {
  const queues = Array.from({ length: count }, () => ({ held: [] as RunEvent[], ended: false }));
  let current = 0;
  const flush = (): void => {
    for (let queue = queues[current]; queue; queue = queues[++current]) {
      for (const event of queue.held.splice(0)) report(event);
      if (!queue.ended) return;
    }
  };
  return queues.map((queue) => ({
    report(event) {
      queue.held.push(event);
      flush();
    },
    end() {
      queue.ended = true;
      flush();
    },
  }));
}
