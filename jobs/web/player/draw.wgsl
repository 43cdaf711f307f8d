// Draws the surfaces: the depths of the solid ones, their paint, and then the sheer ones.

override IS_TEXTURED: bool;
override IS_OPAQUE: bool;
override IS_CUT: bool;
override IS_TWO_SIDED: bool;

const SAMPLES = 4;
const SOLID = 0.98; // From this alpha on, a surface hides what is behind it.
const CLEAR = 0.002;
const SAME_DEPTH = 5e-7;

@group(0) @binding(0) var<uniform> view: View;
@group(0) @binding(2) var<uniform> factor: vec4f; // What the clip multiplies the material by.
@group(0) @binding(3) var<uniform> head: mat3x3f; // Right, forward and up; or zeros.
@group(0) @binding(4) var image: texture_2d<f32>;
@group(0) @binding(5) var imageSampler: sampler;
@group(0) @binding(6) var shadeImage: texture_2d<f32>;
@group(0) @binding(7) var shadeSampler: sampler;
@group(0) @binding(8) var sphereImage: texture_2d<f32>;
@group(0) @binding(9) var sphereSampler: sampler;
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
  @location(6) region: u32,
  @location(7) headPlace: vec3f,
}

struct Painted {
  @builtin(position) @invariant clip: vec4f,
  @location(0) uv: vec2f,
  @location(1) @interpolate(perspective, centroid) colour: vec4f,
  @location(2) @interpolate(flat) handedness: f32,
  @location(3) normal: vec3f,
  @location(4) position: vec3f,
  @location(5) brightness: f32,
  @location(6) bias: f32,
  @location(7) @interpolate(perspective, centroid) outline: f32,
  @location(8) @interpolate(flat) region: u32,
  @location(9) headPlace: vec3f,
}

struct Shaded {
  colour: vec3f,
  alpha: f32,
  paint: vec3f, // The colour before any light.
  lit: f32, // The share of the pixel that has the lit tone.
}

struct Covered {
  @location(0) colour: vec4f,
  @location(1) outline: f32,
  @location(2) ink: vec4f, // With the pressure.
  @builtin(sample_mask) samples: u32,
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

// The light goes round with the view, as if the figure stood on a turntable.
fn toLight() -> vec3f {
  let turn = mat2x2f(cos(view.yaw), sin(view.yaw), -sin(view.yaw), cos(view.yaw));
  return vec3f(turn * look.light.xy, look.light.z);
}

fn alphaOf(point: Painted, stored: vec4f) -> f32 {
  return select(saturate(factor.a * point.colour.a * stored.a), 1, IS_OPAQUE);
}

fn authorTint(uv: vec2f, stored: vec3f) -> vec3f {
  if (look.hasShadeImage == 0) {
    return look.shadeTint;
  }
  let inShade = decoded(textureSample(shadeImage, shadeSampler, uv).rgb);
  return look.shadeTint * inShade / max(stored, vec3f(1e-6));
}

fn withSphereMap(base: vec3f, normal: vec3f) -> vec3f {
  if (look.sphere == 0) {
    return base;
  }
  let uv = (normal * view.axes).xy * vec2f(0.5, -0.5) + 0.5;
  let mapped = decoded(textureSampleLevel(sphereImage, sphereSampler, uv, 0).rgb);
  return mix(base, select(base * mapped, base + mapped, look.sphere == 2), look.author);
}

fn shaded(point: Painted, isFront: bool) -> Shaded {
  let stored = texel(point.uv);
  let paint = factor.rgb * point.colour.rgb * stored.rgb;
  let side = select(-1.0, 1.0, isFront == (point.handedness > 0));
  let base = withSphereMap(paint, normalize(point.normal) * side);

  var past = pastThresholds(point.brightness + point.bias);
  var inRing = 0.0;
  if (any(head[0] != vec3f(0))) {
    let place = point.headPlace;
    let light = toLight() * head;
    let byNose = coverage(nose(place, light)) * f32(point.region == FACE);
    let onFace = pastOnFace(max(coverage(cheek(place, light)), byNose), point.bias);
    past = mix(past, onFace, look.cleanFace * f32(point.region == FACE || point.region == FEATURE));
    let toEye = normalize(view.eye - point.position) * head;
    inRing = ring(place, light, toEye) * f32(point.region == HAIR);
  }
  let lit = 1 - past[0];
  let colour = toned(base, past, authorTint(point.uv, stored.rgb), point.region);
  let ringed = screened(colour, ringLight(base, lit) * inRing);
  return Shaded(ringed, alphaOf(point, stored), paint, lit);
}

@vertex
fn paintVertex(vertex: Vertex) -> Painted {
  // Of a front and a back face in one place, the one that faces the eye must be the nearer.
  let facing = dot(vertex.normal, normalize(view.eye - vertex.position.xyz));
  var clip = project(vertex.position.xyz);
  clip.z -= 2e-6 * facing * clip.w;
  let towardLight = dot(vertex.normal, toLight());
  return Painted(
    clip,
    vertex.uv,
    vertex.colour,
    vertex.position.w,
    vertex.normal,
    vertex.position.xyz,
    towardLight * 0.5 + 0.5001,
    vertex.bias,
    vertex.outline * (1 - look.pressure * SHADOW_SIDE * towardLight),
    vertex.region,
    vertex.headPlace,
  );
}

// A cut-out's edge covers some of a pixel's samples, as a triangle's does.
fn solidSamples(point: Painted, isFront: bool, alpha: f32) -> u32 {
  let cover = select(step(SOLID, alpha), alpha, IS_CUT);
  return select((1u << u32(round(cover * SAMPLES))) - 1, 0, isCulled(isFront, point.handedness));
}

@fragment
fn placeSolid(point: Painted, @builtin(front_facing) isFront: bool) -> @builtin(sample_mask) u32 {
  let samples = solidSamples(point, isFront, alphaOf(point, texel(point.uv)));
  if (samples == 0) {
    discard;
  }
  return samples;
}

@fragment
fn paintSolid(point: Painted, @builtin(front_facing) isFront: bool) -> Covered {
  let surface = shaded(point, isFront);
  let samples = solidSamples(point, isFront, surface.alpha);
  if (samples == 0) {
    discard;
  }
  var colour = surface.colour;
  if (look.rimWidth > 0 && surface.lit > 0 && point.region != FEATURE) {
    let inked = view.penWidth * point.outline * mix(1, OUTER, look.pressure);
    let inRim = rim(point.position, normalize(point.normal), toLight(), inked);
    colour = screened(colour, look.rimColour * inRim * surface.lit);
  }
  let ink = vec4f(encoded(inkOn(surface.paint)), look.pressure);
  return Covered(vec4f(encoded(colour), 1), point.outline, ink, samples);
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
  if (!isInLayer(point, isFront, alphaOf(point, texel(point.uv)))) {
    discard;
  }
}

@fragment
fn paintSheer(point: Painted, @builtin(front_facing) isFront: bool) -> @location(0) vec4f {
  let surface = shaded(point, isFront);
  if (!isInLayer(point, isFront, surface.alpha)) {
    discard;
  }
  return vec4f(encoded(surface.colour), 1) * surface.alpha;
}
