// What the backends that run loop programs on this computer's own cores have in common.
export * from "./device.ts";
export * from "./executable.ts";
export * from "./machine.ts";
export * from "./signals.ts";
