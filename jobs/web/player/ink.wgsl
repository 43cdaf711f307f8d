// The outline: ink wherever the depth falls away behind the figure or one of its parts.
//
// It lies inside the edge, so the figure keeps the silhouette that the animator drew. Unlike an
// inverted hull, it also follows open hems, hard edges and the shape of a cut-out.

struct Pen {
  width: f32, // In pixels.
  near: f32,
  far: f32,
  leastStep: f32, // A step in depth that is smaller gets no line.
  pixel: f32, // A pixel's width at a distance of 1.
  outerGap: f32, // An edge with a larger step is on the outer contour.
}

const CREASE = 3; // From one pixel to the next, a surface may bend away by this many.

@group(0) @binding(0) var<uniform> pen: Pen;
@group(0) @binding(1) var widths: texture_multisampled_2d<f32>; // Factors for the pen's.
@group(0) @binding(2) var inks: texture_multisampled_2d<f32>; // sRGB, and the pressure.
@group(0) @binding(3) var depths: texture_depth_multisampled_2d;

fn depthAt(place: vec2i, sample: u32) -> f32 {
  return textureLoad(depths, clamp(place, vec2i(0), vec2i(textureDimensions(depths)) - 1), sample);
}

fn distanceAt(depth: f32) -> f32 {
  return pen.near / (1 - depth * (1 - pen.near / pen.far));
}

@vertex
fn wholePicture(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
  return vec4f(f32(corner & 1) * 4 - 1, f32(corner & 2) * 2 - 1, 0, 1);
}

@fragment
fn ink(@builtin(position) at: vec4f, @builtin(sample_index) sample: u32) -> @location(0) vec4f {
  let place = vec2i(at.xy);
  let depth = depthAt(place, sample);
  let width = pen.width * textureLoad(widths, place, sample).r;
  if (depth == 1 || width == 0) {
    return vec4f(0);
  }
  let own = textureLoad(inks, place, sample);
  let inner = width * mix(1, INNER_SILHOUETTE, own.a);
  let outer = width * mix(1, OUTER, own.a);
  let distance = distanceAt(depth);
  let least = max(pen.leastStep, CREASE * pen.pixel * distance) * pen.near / (distance * distance);

  // Walk out in eight directions, as far as the pen is wide.
  var cover = 0.0;
  for (var turn = 0.0; turn < 8; turn += 1) {
    let way = round(vec2f(cos(radians(45 * turn)), sin(radians(45 * turn))));
    var last = depth;
    var slope = depth - depthAt(place - vec2i(way), sample);
    for (var walked = way; length(walked) < outer + 1; walked += way) {
      let next = depthAt(place + vec2i(walked), sample);
      // Depth is linear across a flat face, however steep, so there this is 0.
      let fall = next - last - max(slope, 0);
      // A line fades as its step closes up, and does not break into dots.
      let strength = smoothstep(0.6, 1.4, fall / least);
      let isOuter = smoothstep(0.8, 1.2, (distanceAt(next) - distance) / pen.outerGap);
      cover = max(cover, strength * saturate(mix(inner, outer, isOuter) + 1 - length(walked)));
      slope = next - last;
      last = next;
      if (slope < -least) {
        break; // What lies in front has its own line.
      }
    }
  }
  return vec4f(own.rgb * cover, cover);
}
