// Decodes an ordinary JPEG and resizes it, in one go. This folder is AssemblyScript: `npm run assemble` compiles it
// into src/images/jpeg/binary.ts. Its pixels are libjpeg's to the bit, and it traps on any file that it is unsure of.
import { job, takeJob } from "./job";
import { readFile } from "./markers";
import { allocate, forgetAll } from "./memory";
import { resize } from "./resize";

/** Gives the address at which to put a job of so many bytes. */
export function reserve(size: i32): usize {
  forgetAll();
  return allocate(size, 1);
}

/** Gives the address of the result. */
export function run(address: usize): usize {
  takeJob(address);
  readFile(job.address(job.fileAt), job.fileSize);
  return resize();
}
