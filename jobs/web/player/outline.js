// Inks the edges of what has been painted.

const INK_HEIGHT = 1080; // The outline's width is in pixels of a picture this high.
const INK_DEPTH = 0.008; // In sizes of the character.
const PEN_BYTES = 32;

const toSrgb = (value) => (value < 0.0031308 ? value * 12.92 : 1.055 * value ** (1 / 2.4) - 0.055);

class Outline {
  constructor(device, format, { outline, view }) {
    Object.assign(this, { device, outline, view });
    const usage = GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST;
    this.pen = device.createBuffer({ size: PEN_BYTES, usage });
    const module = shader(device, "ink-shader");
    this.pipeline = device.createRenderPipeline({
      layout: "auto",
      vertex: { module },
      fragment: { module, targets: [{ format, blend: OVER }] },
      depthStencil: { ...DEPTH_TEST, depthCompare: "always", depthWriteEnabled: false },
      multisample: { count: SAMPLES },
    });
  }

  /** `depths` and `widths` are those of the solid paint, and the pass must only read them. */
  draw(pass, depths, widths, { near, far, fov, zoom }) {
    const { device, outline, pipeline } = this;
    const [wide, high] = this.view.size;
    // In a narrow window or from afar the figure is smaller, and its lines with it.
    const filled = Math.min(depths.height, depths.width * Math.max(high / wide, 1));
    const width = (outline.width * filled * Math.min(zoom, 1)) / INK_HEIGHT;
    const leastStep = INK_DEPTH * Math.max(wide, high);
    const pixel = (2 * Math.tan(fov / 2)) / depths.height;
    const values = [...outline.colour.map(toSrgb), width, near, far, leastStep, pixel];
    device.queue.writeBuffer(this.pen, 0, new Float32Array(values));
    pass.setPipeline(pipeline);
    const resources = [this.pen, depths.createView(), widths.createView()];
    pass.setBindGroup(0, bind(device, pipeline.getBindGroupLayout(0), resources));
    pass.draw(3);
  }
}
