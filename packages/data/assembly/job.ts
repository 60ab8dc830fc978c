// What is asked for. src/images/jpeg/job.ts writes it: these fields, and then the arrays that they point into.

export enum Rule {
  Copy,
  Lerp,
  Sum,
  Fused,
}

/** For each output along an axis, `count` positions in the image and as many weights. */
@unmanaged
export class Taps {
  outputs: i32;
  count: i32;
  positionsAt: i32;
  weightsAt: i32;

  position(at: i32): i32 {
    return load<i32>(job.address(this.positionsAt) + (at << 2));
  }

  get weights(): usize {
    return job.address(this.weightsAt);
  }
}

@unmanaged
export class Job {
  height: i32;
  width: i32;
  isGrey: i32;
  /** Of the result: 1 or 3. */
  channels: i32;
  rule: Rule;
  gain: f32;
  /** A float for each byte and channel, which the result has in its place. 0 for none. */
  levelsAt: i32;
  fileAt: i32;
  fileSize: i32;

  address(offset: i32): usize {
    return changetype<usize>(this) + offset;
  }

  get rows(): Taps {
    return changetype<Taps>(this.address(offsetof<Job>()));
  }

  get columns(): Taps {
    return changetype<Taps>(this.address(offsetof<Job>() + offsetof<Taps>()));
  }
}

export let job = changetype<Job>(0);

/** The first and the last column that is read. */
export let left = 0;
export let right = 0;

export function takeJob(address: usize): void {
  job = changetype<Job>(address);
  const columns = job.columns;
  left = job.width - 1;
  right = 0;
  for (let at = 0; at < columns.outputs * columns.count; at++) {
    left = min(left, columns.position(at));
    right = max(right, columns.position(at));
  }
}
