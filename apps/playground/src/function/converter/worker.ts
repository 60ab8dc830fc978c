// The only part of the page that has Babel. It runs none of the visitor's code, so it lasts from edit to edit.
import "./node-globals.ts";
import { convertProgram } from "./convert.ts";

onmessage = ({ data: source, ports: [reply] }: MessageEvent<string>) => {
  reply.postMessage(convertProgram(source));
};
