// Blends half-clear surfaces from back to front in each pixel, by depth peeling.

const PEELS = 3; // Whatever lies behind this many layers is drawn in the order of its materials.

class Sheer {
  constructor(device) {
    this.device = device;
    const texture = { sampleType: "depth" };
    this.layout = device.createBindGroupLayout({
      entries: [0, 1].map((binding) => ({ binding, visibility: GPUShaderStage.FRAGMENT, texture })),
    });
    this.unbounded = this.#depths([1, 1]).createView(); // It holds 0, which stands for no bound.
  }

  resize(size) {
    this.textures?.forEach((each) => each.destroy());
    this.textures = Array.from({ length: PEELS }, () => this.#depths(size));
    this.layers = this.textures.map((each) => each.createView());
  }

  /** Find the depths of the nearest layers. `draw` draws the surfaces' depths in a pass. */
  peel(commands, draw) {
    this.layers.forEach((view, layer) => {
      const pass = commands.beginRenderPass({
        colorAttachments: [],
        depthStencilAttachment: {
          view,
          depthClearValue: 1,
          depthLoadOp: "clear",
          depthStoreOp: "store",
        },
      });
      pass.setBindGroup(1, this.#between(this.layers[layer - 1]));
      draw(pass);
      pass.end();
    });
  }

  /** Have `draw` paint the surfaces once for each layer, the farthest first. */
  blend(pass, draw) {
    for (let layer = PEELS; layer >= 0; layer--) {
      pass.setBindGroup(1, this.#between(this.layers[layer - 1], this.layers[layer]));
      draw(pass);
    }
  }

  #between(nearer = this.unbounded, farther = this.unbounded) {
    return bind(this.device, this.layout, [nearer, farther]);
  }

  #depths(size) {
    const usage = GPUTextureUsage.RENDER_ATTACHMENT | GPUTextureUsage.TEXTURE_BINDING;
    return this.device.createTexture({ size, format: DEPTH_TEST.format, usage });
  }
}
