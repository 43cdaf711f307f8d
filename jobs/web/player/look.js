// The values that the paint's shader is given for a mesh and a material.

const HEAD_BYTES = 48;

function materialConstants({ texture, alpha, twoSided }) {
  return {
    IS_TEXTURED: Number(texture !== null),
    IS_OPAQUE: Number(alpha === "opaque"),
    IS_CUT: Number(alpha === "cut"),
    IS_TWO_SIDED: Number(twoSided),
  };
}

/** The shader's `Look`. */
function lookValues({ tones, ink }, { shade, sphere }) {
  const { tints, thresholds } = tones;
  const never = -1e9;
  return new Float32Array([
    ...[0, 1, 2, 3, 4].flatMap((tone) => [...(tints[tone] ?? tints[0]), 0]),
    ...[0, 1, 2, 3].map((border) => thresholds[border] ?? never),
    ...[...tones.light, tones.richness],
    ...[...tones.rimColour, tones.rimWidth],
    ...(shade ? [...shade.tint, 1] : [1, 1, 1, 0]),
    ...[...ink.colour, ink.brightness ?? -1],
    ...[thresholds.length, tones.author, tones.cleanFace, tones.ring],
    ...[tones.rimGap, ink.pressure, Number.isInteger(shade?.texture), sphere ? 1 + sphere.adds : 0],
  ]);
}

/** The shader's `head`: the axes, as one frame's matrices turn them. */
function headValues({ joint, axes }, matrices) {
  const matrix = matrices.subarray(12 * joint);
  const turned = (axis) =>
    [0, 4, 8].map((start) => axis.reduce((sum, value, i) => sum + value * matrix[start + i], 0));
  const unit = (axis) => axis.map((value) => value / (Math.hypot(...axis) || 1));
  return new Float32Array(axes.flatMap((axis) => [...unit(turned(axis)), 0]));
}
