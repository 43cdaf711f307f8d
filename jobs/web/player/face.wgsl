// Lines on a face where it folds or ends, as at closed lips, which have no step in depth.

const LIFT = 2.0; // Pixels toward the eye, so that the skin does not cut its line.

struct Posed {
  position: vec4f,
  normal: vec4f,
}

struct Stroke {
  @builtin(position) clip: vec4f,
  @location(0) @interpolate(linear) aside: f32, // In pixels from the edge.
}

@group(1) @binding(0) var<uniform> view: View;
@group(1) @binding(1) var<storage> posed: array<Posed>;

// `edge` has the two ends, and the far vertex of the triangle on each side.
@vertex
fn faceVertex(@location(0) edge: vec4u, @builtin(vertex_index) corner: u32) -> Stroke {
  let start = posed[edge.x].position.xyz;
  let along = posed[edge.y].position.xyz - start;
  let first = cross(along, posed[edge.z].position.xyz - start);
  let second = cross(posed[edge.w].position.xyz - start, along);
  let toEye = normalize(view.eye - start);
  let isCrease = dot(first, second) < cos(CREASE_ANGLE) * length(first) * length(second);
  let isSilhouette = dot(first, toEye) * dot(second, toEye) < 0;
  let across = cross(along, toEye);
  if (!(isCrease || isSilhouette) || length(across) == 0) {
    return Stroke(vec4f(0, 0, 0, 1), 0);
  }
  let pixel = pen.pixel * distance(view.eye, start);
  let aside = (f32(corner & 1) - 0.5) * (pen.width + 1);
  let offset = normalize(across) * aside + toEye * max(LIFT, pen.width);
  return Stroke(project(start + along * f32(corner >> 1) + offset * pixel), aside);
}

// The line takes its ink and its width from the surface that it lies on.
@fragment
fn inkFace(stroke: Stroke) -> @location(0) vec4f {
  let place = vec2i(stroke.clip.xy);
  let own = textureLoad(inks, place, 0);
  let width = pen.width * textureLoad(widths, place, 0).r * mix(1, INNER_SILHOUETTE, own.a);
  let cover = min(saturate((width + 1) / 2 - abs(stroke.aside)), width);
  return vec4f(own.rgb * cover, cover);
}
