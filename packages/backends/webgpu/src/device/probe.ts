// Mesa's software driver leaves every loop, and says nothing, once an invocation has run 65,535 iterations. A browser
// may hide the driver's name, so the device is asked to count further than that.

const COUNT = 70_000;

/** The words start as 0, which a compiler cannot know, so it must run the loop. */
const SOURCE = `@group(0) @binding(0) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(1)
fn count() {
  var i = 0u;
  var hash = words[0];
  let end = ${COUNT}u + hash;
  for (; i < end; i++) {
    hash = hash * hash + i;
  }
  words[0] = i;
  words[1] = hash;
}`;

export async function cutsLoopsShort(device: GPUDevice): Promise<boolean> {
  const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  const buffers = [STORAGE | COPY_SRC, COPY_DST | MAP_READ].map((usage) =>
    device.createBuffer({ size: 8, usage }),
  );
  const [words, staging] = buffers;
  try {
    const pipeline = await device.createComputePipelineAsync({
      layout: "auto",
      compute: { module: device.createShaderModule({ code: SOURCE }), entryPoint: "count" },
    });
    const entries = [{ binding: 0, resource: { buffer: words } }];
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
    pass.dispatchWorkgroups(1);
    pass.end();
    encoder.copyBufferToBuffer(words, 0, staging, 0, 8);
    device.queue.submit([encoder.finish()]);
    await staging.mapAsync(GPUMapMode.READ);
    return new Uint32Array(staging.getMappedRange())[0] !== COUNT;
  } finally {
    for (const buffer of buffers) buffer.destroy();
  }
}
