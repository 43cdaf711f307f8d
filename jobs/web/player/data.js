// Reads the data that the page holds. Sakuga's docs/web.md describes its layout.

const ARRAY_TYPES = { float32: Float32Array, uint32: Uint32Array, uint8: Uint8Array };

const element = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** The document, with a typed array in place of each description of one. */
async function loadCharacter() {
  const text = atob(element("binary").textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const binary = await new Response(inflated).arrayBuffer();

  return JSON.parse(element("document").textContent, (_, value) => {
    if (!value?.shape) return value;
    const count = value.shape.reduce((product, side) => product * side);
    const array = new ARRAY_TYPES[value.type](binary, value.offset, count);
    return Object.assign(array, { shape: value.shape });
  });
}

/** One item along an array's first axis. */
function row(array, index) {
  const size = array.length / array.shape[0];
  return array.subarray(index * size, (index + 1) * size);
}
