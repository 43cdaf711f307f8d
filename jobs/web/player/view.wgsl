// The camera. Each shader that includes this binds it as `view`.

struct View {
  axes: mat3x3f, // Right, up and back.
  eye: vec3f,
  yaw: f32,
  lens: vec2f,
  near: f32,
  far: f32,
  penWidth: f32, // In pixels.
}

fn project(position: vec3f) -> vec4f {
  let seen = (position - view.eye) * view.axes;
  let depth = (-seen.z - view.near) * view.far / (view.far - view.near);
  return vec4f(seen.xy * view.lens, depth, -seen.z);
}
