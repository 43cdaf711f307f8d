// What the paint and the outline share.

const SAMPLES = 4;
const WIDTH_FORMAT = "r16float"; // Of the picture that holds what multiplies the outline's width.
const INK_FORMAT = "rgba8unorm"; // Of the one that holds its colour and pressure.
const DEPTH_TEST = { format: "depth32float", depthCompare: "less-equal", depthWriteEnabled: true };
const PREMULTIPLIED = { operation: "add", srcFactor: "one", dstFactor: "one-minus-src-alpha" };
const OVER = { color: PREMULTIPLIED, alpha: PREMULTIPLIED };

const shader = (device, id) => device.createShaderModule({ code: element(id).textContent });

function bufferOf(device, values, usage) {
  const size = values.byteLength;
  const buffer = device.createBuffer({ size, usage: usage | GPUBufferUsage.COPY_DST });
  device.queue.writeBuffer(buffer, 0, values);
  return buffer;
}

function bind(device, layout, resources) {
  const entries = resources.map((each, binding) => ({
    binding,
    resource: each instanceof GPUBuffer ? { buffer: each } : each,
  }));
  return device.createBindGroup({ layout, entries });
}
