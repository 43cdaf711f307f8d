// Skins and draws the character with WebGPU.

const POSED_BYTES = 32;
const VIEW_BYTES = 96;
const SOLID_DEPTHS = 2; // Their binding, which follows the two of the sheer layers.

const field = (shaderLocation, format, offset = 0) => ({ shaderLocation, format, offset });
const VERTEX_LAYOUT = [
  { arrayStride: POSED_BYTES, attributes: [field(0, "float32x4"), field(1, "float32x3", 16)] },
  { arrayStride: 8, attributes: [field(2, "float32x2")] },
  { arrayStride: 16, attributes: [field(3, "float32x4")] },
  { arrayStride: 4, attributes: [field(4, "float32")] },
  { arrayStride: 4, attributes: [field(5, "float32")] },
  { arrayStride: 4, attributes: [field(6, "uint32")] },
  { arrayStride: 12, attributes: [field(7, "float32x3")] },
];

class Renderer {
  static async create(device, canvas, character) {
    const images = await Promise.all(character.textures.map((each) => loadImage(device, each)));
    return new Renderer(device, canvas, character, images);
  }

  constructor(device, canvas, character, images) {
    Object.assign(this, { device, canvas, character });
    const { RENDER_ATTACHMENT, COPY_SRC } = GPUTextureUsage;
    this.format = navigator.gpu.getPreferredCanvasFormat();
    this.context = canvas.getContext("webgpu");
    this.context.configure({
      device,
      format: this.format,
      alphaMode: "premultiplied",
      usage: RENDER_ATTACHMENT | COPY_SRC,
    });
    this.#prepareSkinning();
    this.sheer = new Sheer(device);
    this.#preparePaint(this.#surfaces(images));
    this.outline = new Outline(device, this.format, character, this.view, this.posed);
  }

  /** In the screen's own pixels. */
  resize(width, height) {
    const most = this.device.limits.maxTextureDimension2D;
    const size = [width, height].map((side) => clamp(Math.round(side), 1, most));
    [this.canvas.width, this.canvas.height] = size;
    this.targets?.forEach((each) => each.destroy());
    const usage = GPUTextureUsage.RENDER_ATTACHMENT | GPUTextureUsage.TEXTURE_BINDING;
    this.targets = [this.format, DEPTH_TEST.format, WIDTH_FORMAT, INK_FORMAT].map((format) =>
      this.device.createTexture({ size, format, usage, sampleCount: SAMPLES }),
    );
    this.sheer.resize(size);
  }

  /** Draw a clip's frame, as seen from a camera's pose. */
  draw(clip, frame, pose) {
    const { device } = this;
    this.#shape(row(clip.shapeKeys, frame));
    const matrices = row(clip.matrices, frame);
    this.#skin(matrices);
    this.character.meshes.forEach(({ head }, mesh) => {
      if (head) device.queue.writeBuffer(this.heads[mesh], 0, headValues(head, matrices));
    });
    for (const cloth of clip.cloth) this.#drape(cloth, frame);
    for (const { material, factor } of clip.colours) {
      device.queue.writeBuffer(this.factors[material], 0, row(factor, frame));
    }
    const hidden = clip.visibility.filter(({ visible }) => !visible[frame]).map(({ mesh }) => mesh);
    const shown = this.surfaces.filter(({ mesh }) => !hidden.includes(mesh));
    const sheer = shown.filter(({ pipelines }) => pipelines.paintSheer);
    device.queue.writeBuffer(this.view, 0, this.#viewValues(pose));
    const commands = device.createCommandEncoder();

    // The depths come first, since the paint reads them for the rim.
    const [colour, depth, widths, inks] = this.targets.map((each) => each.createView());
    const placed = commands.beginRenderPass({
      colorAttachments: [],
      depthStencilAttachment: {
        view: depth,
        depthClearValue: 1,
        depthLoadOp: "clear",
        depthStoreOp: "store",
      },
    });
    this.#paint(placed, shown, "placeSolid");
    placed.end();

    const cleared = (view) => ({ view, loadOp: "clear", storeOp: "store" });
    const solid = commands.beginRenderPass({
      colorAttachments: [colour, widths, inks].map(cleared),
      depthStencilAttachment: { view: depth, depthReadOnly: true },
    });
    const entries = [{ binding: SOLID_DEPTHS, resource: depth }];
    solid.setBindGroup(1, device.createBindGroup({ layout: this.depthsLayout, entries }));
    this.#paint(solid, shown, "paintSolid");
    solid.end();
    if (sheer.length) this.sheer.peel(commands, (pass) => this.#paint(pass, sheer, "peelSheer"));

    const resolveTarget = this.context.getCurrentTexture().createView();
    const over = commands.beginRenderPass({
      colorAttachments: [{ view: colour, resolveTarget, loadOp: "load", storeOp: "discard" }],
      depthStencilAttachment: { view: depth, depthReadOnly: true },
    });
    this.outline.draw(over, this.targets.slice(1), pose, hidden);
    this.sheer.blend(over, (pass) => this.#paint(pass, sheer, "paintSheer"));
    over.end();
    device.queue.submit([commands.finish()]);
  }

  /** Whether what was just drawn covers a point, given in parts of the width and height. */
  async covers(x, y) {
    const { device, canvas } = this;
    const usage = GPUBufferUsage.COPY_DST | GPUBufferUsage.MAP_READ;
    const buffer = device.createBuffer({ size: 4, usage });
    const pixel = (part, side) => clamp(Math.floor(part * side), 0, side - 1);
    const origin = [pixel(x, canvas.width), pixel(y, canvas.height)];
    const commands = device.createCommandEncoder();
    const texture = this.context.getCurrentTexture();
    commands.copyTextureToBuffer({ texture, origin }, { buffer }, [1, 1]);
    device.queue.submit([commands.finish()]);
    await buffer.mapAsync(GPUMapMode.READ);
    const alpha = new Uint8Array(buffer.getMappedRange())[3];
    buffer.destroy();
    return alpha > 0;
  }

  #buffer(values, usage) {
    return bufferOf(this.device, values, usage);
  }

  /** Add the shape keys, at these values, to the rest pose that is skinned. */
  #shape(values) {
    if (String(values) === this.shaped) return;
    this.shaped = String(values);
    const { vertices, meshes, shapeKeys } = this.character;
    for (const [name, buffer] of Object.entries(this.rest)) {
      const sum = vertices[name].slice();
      shapeKeys.forEach((key, index) => {
        const [first] = meshes[key.mesh].vertices;
        const [offsets, value] = [key[name], values[index]];
        if (value === 0) return;
        key.vertices.forEach((vertex, i) => {
          for (let axis = 0; axis < 3; axis++) {
            sum[3 * (first + vertex) + axis] += value * offsets[3 * i + axis];
          }
        });
      });
      this.device.queue.writeBuffer(buffer, 0, sum);
    }
  }

  #skin(matrices) {
    const { device } = this;
    device.queue.writeBuffer(this.matrices, 0, matrices);
    const commands = device.createCommandEncoder();
    const pass = commands.beginComputePass();
    pass.setPipeline(this.skinPipeline);
    pass.setBindGroup(0, this.skinBindings);
    pass.dispatchWorkgroups(Math.ceil(this.posed.size / POSED_BYTES / 64));
    pass.end();
    device.queue.submit([commands.finish()]);
  }

  /** Put a mesh's baked vertices, as the shader's `Posed`, in place of its skinned ones. */
  #drape({ mesh, position, normal }, frame) {
    const [first, count] = this.character.meshes[mesh].vertices;
    const [positions, normals] = [row(position, frame), row(normal, frame)];
    const posed = new Float32Array(8 * count).fill(1);
    for (let i = 0; i < count; i++) {
      for (let axis = 0; axis < 3; axis++) {
        posed[8 * i + axis] = positions[3 * i + axis];
        posed[8 * i + 4 + axis] = normals[3 * i + axis];
      }
    }
    this.device.queue.writeBuffer(this.posed, first * POSED_BYTES, posed);
  }

  #paint(pass, surfaces, entryPoint) {
    this.vertexBuffers.forEach((buffer, slot) => pass.setVertexBuffer(slot, buffer));
    pass.setIndexBuffer(this.triangles, "uint32");
    for (const { pipelines, bindings, first, count } of surfaces) {
      pass.setPipeline(pipelines[entryPoint]);
      pass.setBindGroup(0, bindings);
      pass.drawIndexed(3 * count, 1, 3 * first);
    }
  }

  #prepareSkinning() {
    const { COPY_DST, STORAGE, VERTEX } = GPUBufferUsage;
    const { position, normal, joints, weights } = this.character.vertices;
    const [count, INFLUENCES] = weights.shape;
    this.matrices = this.#buffer(row(this.character.clips[0].matrices, 0), STORAGE);
    this.rest = { position: this.#buffer(position, STORAGE), normal: this.#buffer(normal, STORAGE) };
    const usage = STORAGE | VERTEX | COPY_DST;
    this.posed = this.device.createBuffer({ size: count * POSED_BYTES, usage });
    this.skinPipeline = this.device.createComputePipeline({
      layout: "auto",
      compute: { module: shader(this.device, "skin-shader"), constants: { INFLUENCES } },
    });
    this.skinBindings = bind(this.device, this.skinPipeline.getBindGroupLayout(0), [
      this.rest.position,
      this.rest.normal,
      ...[joints, weights].map((each) => this.#buffer(each, STORAGE)),
      this.matrices,
      this.posed,
    ]);
  }

  #surfaces(images) {
    const { device } = this;
    const { INDEX, UNIFORM, VERTEX } = GPUBufferUsage;
    const { vertices, triangles, meshes, materials } = this.character;
    const painted = ["uv", "colour", "bias", "outline", "region", "headPlace"];
    const buffers = painted.map((name) => this.#buffer(vertices[name], VERTEX));
    this.vertexBuffers = [this.posed, ...buffers];
    this.triangles = this.#buffer(triangles, INDEX);
    this.view = this.#buffer(new Uint8Array(VIEW_BYTES), UNIFORM);
    this.factors = materials.map(() => this.#buffer(new Float32Array([1, 1, 1, 1]), UNIFORM));
    this.heads = meshes.map(() => this.#buffer(new Uint8Array(HEAD_BYTES), UNIFORM));

    const visibility = GPUShaderStage.VERTEX | GPUShaderStage.FRAGMENT;
    const kinds = [...Array(4).fill("buffer"), ...Array(3).fill(["texture", "sampler"]).flat()];
    this.bindingLayout = device.createBindGroupLayout({
      entries: kinds.map((kind, binding) => ({ binding, visibility, [kind]: {} })),
    });
    const usage = GPUTextureUsage.TEXTURE_BINDING;
    const blank = device.createTexture({ size: [1, 1], format: "rgba8unorm", usage });
    const noImage = [blank.createView(), device.createSampler()];
    return meshes.flatMap(({ surfaces }, mesh) =>
      surfaces.map(({ material: index, triangles: [first, count] }) => {
        const material = materials[index];
        const values = this.#buffer(lookValues(meshes[mesh], material), UNIFORM);
        const textured = [material, material.shade, material.sphere];
        const own = textured.flatMap((each) => images[each?.texture] ?? noImage);
        const resources = [this.view, values, this.factors[index], this.heads[mesh], ...own];
        const bindings = bind(device, this.bindingLayout, resources);
        return { mesh, bindings, first, count, constants: materialConstants(material) };
      }),
    );
  }

  /** Solid paint goes under the outline, and sheer paint over it. */
  #preparePaint(surfaces) {
    const { device, format } = this;
    const module = shader(device, "draw-shader");
    const layout = (...more) =>
      device.createPipelineLayout({ bindGroupLayouts: [this.bindingLayout, ...more] });
    const texture = { sampleType: "depth", multisampled: true };
    this.depthsLayout = device.createBindGroupLayout({
      entries: [{ binding: SOLID_DEPTHS, visibility: GPUShaderStage.FRAGMENT, texture }],
    });
    const [solid, sheer] = [layout(this.depthsLayout), layout(this.sheer.layout)];
    const painted = [format, WIDTH_FORMAT, INK_FORMAT].map((each) => ({ format: each }));
    const kinds = {
      placeSolid: [layout(), [], true, SAMPLES],
      paintSolid: [solid, painted, false, SAMPLES],
      peelSheer: [sheer, [], true, 1],
      paintSheer: [sheer, [{ format, blend: OVER }], false, SAMPLES],
    };
    const made = {};
    const pipeline = (entryPoint, constants) => {
      const [layout, targets, depthWriteEnabled, count] = kinds[entryPoint];
      return (made[JSON.stringify([entryPoint, constants])] ??= device.createRenderPipeline({
        layout,
        vertex: { module, buffers: VERTEX_LAYOUT },
        fragment: { module, entryPoint, targets, constants },
        depthStencil: { ...DEPTH_TEST, depthWriteEnabled },
        multisample: { count },
      }));
    };
    this.surfaces = surfaces.map(({ constants, ...surface }) => {
      const isSheer = !constants.IS_OPAQUE && !constants.IS_CUT;
      const used = isSheer ? Object.keys(kinds) : ["placeSolid", "paintSolid"];
      const pipelines = Object.fromEntries(used.map((each) => [each, pipeline(each, constants)]));
      return { ...surface, pipelines };
    });
  }

  /** The shader's `View`. */
  #viewValues({ right, up, back, eye, yaw, fov, near, far, zoom }) {
    const { width, height } = this.canvas;
    const lens = 1 / Math.tan(fov / 2);
    return new Float32Array([
      ...[...right, 0, ...up, 0, ...back, 0],
      ...[...eye, yaw],
      ...[(lens * height) / width, lens, near, far],
      this.outline.penWidth(this.canvas, zoom),
    ]);
  }
}
