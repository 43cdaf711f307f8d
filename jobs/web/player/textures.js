// Image files as GPU textures.

/** A view and a sampler. Alpha is premultiplied, so that clear texels leave no fringe. */
async function loadImage(device, { file, mediaType, wrap, wrapV, filter }) {
  const blob = new Blob([file], { type: mediaType });
  let source = await createImageBitmap(blob, { colorSpaceConversion: "none" });
  const { TEXTURE_BINDING, COPY_DST, RENDER_ATTACHMENT } = GPUTextureUsage;
  const texture = device.createTexture({
    size: [source.width, source.height],
    format: "rgba8unorm",
    mipLevelCount: 1 + Math.floor(Math.log2(Math.max(source.width, source.height))),
    usage: TEXTURE_BINDING | COPY_DST | RENDER_ATTACHMENT,
  });
  for (let mipLevel = 0; mipLevel < texture.mipLevelCount; mipLevel++) {
    const size = [texture.width, texture.height].map((side) => Math.max(side >> mipLevel, 1));
    source = await createImageBitmap(source, { resizeWidth: size[0], resizeHeight: size[1] });
    const target = { texture, mipLevel, premultipliedAlpha: true };
    device.queue.copyExternalImageToTexture({ source }, target, size);
  }
  const sampler = device.createSampler({
    addressModeU: wrap,
    addressModeV: wrapV,
    magFilter: filter,
    minFilter: "linear",
    mipmapFilter: "linear",
  });
  return [texture.createView(), sampler];
}
