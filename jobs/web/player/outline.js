// Inks the edges of what has been painted.

const INK_HEIGHT = 1080; // The outline's width is in pixels of a picture this high.
const INK_DEPTH = 0.008; // In sizes of the character.
const PEN_BYTES = 32;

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

  /** In pixels of a picture of that size. */
  penWidth({ width, height }, zoom) {
    const [wide, high] = this.view.size;
    // In a narrow window or from afar the figure is smaller, and its lines with it.
    const filled = Math.min(height, width * Math.max(high / wide, 1));
    const scale = (filled * Math.min(zoom, 1)) / INK_HEIGHT;
    return this.outline.width * Math.max(scale, scale ** this.outline.shrinking);
  }

  /** The pictures are those of the solid paint, and the pass must only read them. */
  draw(pass, [depths, widths, inks], { near, far, fov, zoom }) {
    const { device, outline, pipeline } = this;
    const leastStep = INK_DEPTH * Math.max(...this.view.size);
    const pixel = (2 * Math.tan(fov / 2)) / depths.height;
    const values = [this.penWidth(depths, zoom), near, far, leastStep, pixel, outline.outerGap];
    device.queue.writeBuffer(this.pen, 0, new Float32Array(values));
    pass.setPipeline(pipeline);
    const resources = [this.pen, ...[depths, widths, inks].map((each) => each.createView())];
    pass.setBindGroup(0, bind(device, pipeline.getBindGroupLayout(0), resources));
    pass.draw(3);
  }
}
