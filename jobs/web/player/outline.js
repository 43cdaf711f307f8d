// Inks the edges of what has been painted.

const INK_HEIGHT = 1080; // The outline's width is in pixels of a picture this high.
const INK_DEPTH = 0.008; // In sizes of the character, or less in a close view.
const PEN_BYTES = 32;
const EDGE_BYTES = 16;

class Outline {
  /** `camera` and `posed` are the buffers of the shader's `View` and of the skinned vertices. */
  constructor(device, format, { outline, view, meshes }, camera, posed) {
    Object.assign(this, { device, outline, view });
    const { COPY_DST, UNIFORM, VERTEX } = GPUBufferUsage;
    this.pen = device.createBuffer({ size: PEN_BYTES, usage: UNIFORM | COPY_DST });
    const module = shader(device, "ink-shader");
    const pipeline = (vertex, entryPoint, depthCompare) =>
      device.createRenderPipeline({
        layout: "auto",
        vertex: { module, ...vertex },
        fragment: { module, entryPoint, targets: [{ format, blend: OVER }] },
        primitive: { topology: "triangle-strip" },
        depthStencil: { ...DEPTH_TEST, depthCompare, depthWriteEnabled: false },
        multisample: { count: SAMPLES },
      });
    this.pipeline = pipeline({ entryPoint: "wholePicture" }, "ink", "always");

    const attributes = [{ shaderLocation: 0, format: "uint32x4", offset: 0 }];
    const buffers = [{ arrayStride: EDGE_BYTES, stepMode: "instance", attributes }];
    this.facePipeline = pipeline({ entryPoint: "faceVertex", buffers }, "inkFace", "less-equal");
    this.faceBindings = bind(device, this.facePipeline.getBindGroupLayout(1), [camera, posed]);
    this.faces = meshes
      .map(({ faceEdges }, mesh) => ({ mesh, edges: bufferOf(device, faceEdges, VERTEX) }))
      .filter(({ edges }) => edges.size);
  }

  /** In pixels of a picture of that size. */
  penWidth({ width, height }, zoom) {
    const [wide, high] = this.view.size;
    // In a narrow window or from afar the figure is smaller, and its lines with it.
    const filled = Math.min(height, width * Math.max(high / wide, 1));
    const scale = filled / INK_HEIGHT;
    const { shrinking } = this.outline;
    const asLines = shrinking === null ? 0 : Math.min(scale * zoom, 1) ** shrinking;
    return this.outline.width * Math.max(scale * Math.min(zoom, 1), asLines);
  }

  /** The pictures are those of the solid paint, and the pass must only read them. */
  draw(pass, [depths, widths, inks], { near, far, fov, zoom }, hidden) {
    const { device, outline, pipeline } = this;
    const leastStep = (INK_DEPTH * Math.max(...this.view.size)) / Math.max(zoom, 1) ** 0.5;
    const pixel = (2 * Math.tan(fov / 2)) / depths.height;
    const values = [this.penWidth(depths, zoom), near, far, leastStep, pixel, outline.outerGap];
    device.queue.writeBuffer(this.pen, 0, new Float32Array(values));
    pass.setPipeline(pipeline);
    const pictures = [widths, inks, depths].map((each) => each.createView());
    pass.setBindGroup(0, bind(device, pipeline.getBindGroupLayout(0), [this.pen, ...pictures]));
    pass.draw(3);

    const layout = this.facePipeline.getBindGroupLayout(0);
    pass.setPipeline(this.facePipeline);
    pass.setBindGroup(0, bind(device, layout, [this.pen, ...pictures.slice(0, 2)]));
    pass.setBindGroup(1, this.faceBindings);
    for (const { edges } of this.faces.filter(({ mesh }) => !hidden.includes(mesh))) {
      pass.setVertexBuffer(0, edges);
      pass.draw(4, edges.size / EDGE_BYTES);
    }
  }
}
