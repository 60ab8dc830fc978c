/** Signals a process that leads a group, and all that it started. Windows has no groups, so there it is just the one. */
export function signalGroup(leader: number, signal: NodeJS.Signals): void {
  try {
    if (leader > 1) process.kill(process.platform === "win32" ? leader : -leader, signal);
  } catch {
    // It has ended already.
  }
}
