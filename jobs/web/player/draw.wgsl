// Cel tones, by the formula of Sakuga's shader nodes.

override IS_TEXTURED: bool;
override IS_OPAQUE: bool;
override IS_CUT: bool;
override IS_TWO_SIDED: bool;

const SAMPLES = 4;
const SOLID = 0.98; // From this alpha on, a surface hides what is behind it.
const CLEAR = 0.002;
const SAME_DEPTH = 5e-7;

struct View {
  axes: mat3x3f, // Right, up and back.
  eye: vec3f,
  yaw: f32,
  lens: vec2f,
  near: f32,
  far: f32,
}

struct Tones {
  tints: array<vec4f, 5>,
  thresholds: vec4f,
  light: vec3f,
  richness: f32,
  rimColour: vec3f,
  rim: f32,
  darkest: f32,
}

@group(0) @binding(0) var<uniform> view: View;
@group(0) @binding(1) var<uniform> tones: Tones;
@group(0) @binding(2) var<uniform> factor: vec4f; // What the clip multiplies the material by.
@group(0) @binding(3) var image: texture_2d<f32>;
@group(0) @binding(4) var imageSampler: sampler;
// The depths between which a layer of sheer paint lies.
@group(1) @binding(0) var nearer: texture_depth_2d;
@group(1) @binding(1) var farther: texture_depth_2d;

struct Vertex {
  @location(0) position: vec4f, // With the handedness.
  @location(1) normal: vec3f,
  @location(2) uv: vec2f,
  @location(3) colour: vec4f,
  @location(4) bias: f32,
  @location(5) outline: f32,
}

struct Painted {
  @builtin(position) clip: vec4f,
  @location(0) uv: vec2f,
  @location(1) @interpolate(perspective, centroid) colour: vec4f,
  @location(2) @interpolate(flat) handedness: f32,
  @location(3) normal: vec3f,
  @location(4) toEye: vec3f,
  @location(5) brightness: f32,
  @location(6) @interpolate(perspective, centroid) outline: f32,
}

struct Covered {
  @location(0) colour: vec4f,
  @location(1) outline: f32,
  @builtin(sample_mask) samples: u32,
}

fn project(position: vec3f) -> vec4f {
  let seen = (position - view.eye) * view.axes;
  let depth = (-seen.z - view.near) * view.far / (view.far - view.near);
  return vec4f(seen.xy * view.lens, depth, -seen.z);
}

fn decoded(colour: vec3f) -> vec3f {
  return select(pow((colour + 0.055) / 1.055, vec3f(2.4)), colour / 12.92, colour < vec3f(0.04045));
}

fn encoded(colour: vec3f) -> vec3f {
  let c = saturate(colour);
  return select(1.055 * pow(c, vec3f(1 / 2.4)) - 0.055, c * 12.92, c < vec3f(0.0031308));
}

// Linear colour and straight alpha.
fn texel(uv: vec2f) -> vec4f {
  if (!IS_TEXTURED) {
    return vec4f(1);
  }
  let stored = textureSample(image, imageSampler, uv);
  let cut = saturate((stored.a - 0.5) / max(fwidth(stored.a), 1e-4) + 0.5);
  let alpha = select(stored.a, cut, IS_CUT);
  return vec4f(decoded(stored.rgb / max(stored.a, 1e-4)), alpha);
}

fn isCulled(isFront: bool, handedness: f32) -> bool {
  return !IS_TWO_SIDED && isFront != (handedness > 0);
}

fn shaded(point: Painted) -> vec4f {
  let base = factor * point.colour * texel(point.uv);
  let peak = max(max(base.r, base.g), max(base.b, 1e-6));

  // How much of the pixel lies past each threshold, which smooths the borders between tones.
  let pixel = max(fwidth(point.brightness), 1e-6);
  let past = saturate((tones.thresholds - point.brightness) / pixel + 0.5);
  let tone = dot(past, vec4f(1));
  var tint = tones.tints[0].rgb;
  for (var i = 0; i < 4; i++) {
    tint = mix(tint, tones.tints[i + 1].rgb, past[i]);
  }
  let hue = mix(vec3f(1), base.rgb / peak, tones.richness * tone / tones.darkest);
  var colour = base.rgb * tint * hue;

  let facing = abs(dot(normalize(point.normal), normalize(point.toEye)));
  let rim = saturate((tones.rim - facing) / max(fwidth(facing), 1e-6) + 0.5);
  if (tones.rim > 0) {
    colour += (1 - colour) * tones.rimColour * rim * saturate(tones.darkest - tone);
  }
  return vec4f(encoded(colour), select(saturate(base.a), 1, IS_OPAQUE));
}

@vertex
fn paintVertex(vertex: Vertex) -> Painted {
  // The light goes round with the view, as if the figure stood on a turntable.
  let turn = mat2x2f(cos(view.yaw), sin(view.yaw), -sin(view.yaw), cos(view.yaw));
  let light = vec3f(turn * tones.light.xy, tones.light.z);
  // Of a front and a back face in one place, the one that faces the eye must be the nearer.
  let facing = dot(vertex.normal, normalize(view.eye - vertex.position.xyz));
  var clip = project(vertex.position.xyz);
  clip.z -= 2e-6 * facing * clip.w;
  return Painted(
    clip,
    vertex.uv,
    vertex.colour,
    vertex.position.w,
    vertex.normal,
    view.eye - vertex.position.xyz,
    dot(vertex.normal, light) * 0.5 + 0.5001 + vertex.bias,
    vertex.outline,
  );
}

@fragment
fn paintSolid(point: Painted, @builtin(front_facing) isFront: bool) -> Covered {
  let colour = shaded(point);
  // A cut-out's edge covers some of a pixel's samples, as a triangle's does.
  let cover = select(step(SOLID, colour.a), colour.a, IS_CUT);
  if (cover == 0 || isCulled(isFront, point.handedness)) {
    discard;
  }
  return Covered(vec4f(colour.rgb, 1), point.outline, (1u << u32(round(cover * SAMPLES))) - 1);
}

fn bound(depths: texture_depth_2d, place: vec2f) -> f32 {
  return textureLoad(depths, min(vec2u(place), textureDimensions(depths) - 1), 0);
}

// Each fragment of sheer paint is in exactly one layer, however its depth is rounded.
fn isInLayer(point: Painted, isFront: bool, alpha: f32) -> bool {
  let depth = point.clip.z - SAME_DEPTH;
  let far = bound(farther, point.clip.xy);
  let isBetween = depth > bound(nearer, point.clip.xy) && (depth <= far || far == 0);
  return isBetween && alpha > CLEAR && alpha < SOLID && !isCulled(isFront, point.handedness);
}

@fragment
fn peelSheer(point: Painted, @builtin(front_facing) isFront: bool) {
  if (!isInLayer(point, isFront, shaded(point).a)) {
    discard;
  }
}

@fragment
fn paintSheer(point: Painted, @builtin(front_facing) isFront: bool) -> @location(0) vec4f {
  let colour = shaded(point);
  if (!isInLayer(point, isFront, colour.a)) {
    discard;
  }
  return vec4f(colour.rgb * colour.a, colour.a);
}
