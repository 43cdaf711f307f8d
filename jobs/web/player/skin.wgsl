// Linear blend skinning, once for each vertex and frame.

override INFLUENCES: u32;

struct Posed {
  position: vec3f,
  handedness: f32, // Negative where a clip mirrors the mesh, which turns its faces round.
  normal: vec3f,
}

@group(0) @binding(0) var<storage> positions: array<array<f32, 3>>;
@group(0) @binding(1) var<storage> normals: array<array<f32, 3>>;
@group(0) @binding(2) var<storage> joints: array<u32>;
@group(0) @binding(3) var<storage> weights: array<f32>;
// The data has rows where WGSL has columns, so vectors multiply these from the left.
@group(0) @binding(4) var<storage> matrices: array<mat3x4f>;
@group(0) @binding(5) var<storage, read_write> posed: array<Posed>;

fn vector(values: array<f32, 3>) -> vec3f {
  return vec3f(values[0], values[1], values[2]);
}

@compute @workgroup_size(64)
fn skin(@builtin(global_invocation_id) id: vec3u) {
  let index = id.x;
  if (index >= arrayLength(&posed)) {
    return;
  }
  var blend = mat3x4f();
  for (var i = index * INFLUENCES; i < (index + 1) * INFLUENCES && weights[i] > 0; i++) {
    blend += matrices[joints[i]] * weights[i];
  }

  // Cofactors carry normals through uneven scale, and need no inverse.
  let x = blend[0].xyz;
  let y = blend[1].xyz;
  let z = blend[2].xyz;
  let handedness = select(1.0, -1.0, dot(cross(x, y), z) < 0);
  let normal = vector(normals[index]) * mat3x3f(cross(y, z), cross(z, x), cross(x, y));
  posed[index] = Posed(
    vec4f(vector(positions[index]), 1) * blend,
    handedness,
    normal * handedness / max(length(normal), 1e-20),
  );
}
